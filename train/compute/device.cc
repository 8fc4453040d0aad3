#include "train/compute/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/console.h"
#include "base/parallel.h"
#include "base/text.h"
#include "train/cuda/kernels.h"

namespace ds {
namespace {

// OpenMP's threads spin for milliseconds at each barrier. When another program
// wants the cores too, they spin while the thread that they wait for cannot
// run, and training slows down tenfold. Only the environment sets that time,
// and it is read before main, so the process starts over with it, before any
// library has been initialised.
void RestartWithShortSpins(int, char** arguments, char** environment) {
  int count = 0;
  for (; environment[count] != nullptr; ++count) {
    const std::string_view variable = environment[count];
    if (variable.starts_with("GOMP_SPINCOUNT=") ||
        variable.starts_with("OMP_WAIT_POLICY="))
      return;
  }
  char setting[] = "GOMP_SPINCOUNT=10000";
  auto** const longer =
      static_cast<char**>(alloca((count + 2) * sizeof(char*)));
  longer[0] = setting;
  std::copy_n(environment, count + 1, longer + 1);
  char program[PATH_MAX] = {};
  if (readlink("/proc/self/exe", program, PATH_MAX - 1) > 0)
    execve(program, arguments, longer);
}

[[gnu::section(".preinit_array"), gnu::used]] constexpr auto kAtLaunch =
    RestartWithShortSpins;

bool CpuHasBFloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

Precision ChoosePrecision(bool has_bfloat16) {
  const char* const asked = std::getenv("DSKIT_PRECISION");
  const bool bfloat16 =
      asked && *asked ? asked == std::string_view("bfloat16") : has_bfloat16;
  return bfloat16 ? Precision::kBFloat16 : Precision::kFloat32;
}

bool HasNvidiaDriver() { return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

Device OpenCpu() {
  // Every step frees and allocates the same large arrays. Were they returned to
  // the system, faulting them in again would take a fifth of the step.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  at::set_num_threads(ThreadCount());
  // Dead channels decay into subnormal numbers, which take 100 cycles each.
#pragma omp parallel
  at::Context::setFlushDenormal(true);
  return {.precision = ChoosePrecision(CpuHasBFloat16())};
}

absl::StatusOr<Device> OpenCuda() {
  if (!HasNvidiaDriver()) return CannotRun("there is no NVIDIA driver");
  if constexpr (kHasCudaKernels) {
    if (const char* const why = WhyNoCuda()) return CannotRun("{}", why);
    // Loaded only now, since it takes a second. It registers its operators.
    if (dlopen("libtorch_cuda.so", RTLD_NOW | RTLD_GLOBAL) == nullptr) {
      return CannotRun("this Torch has no CUDA: {}", dlerror());
    }
    at::globalContext().lazyInitDevice(at::kCUDA);
    at::globalContext().setBenchmarkCuDNN(true);
    return Device{.cuda = true,
                  .precision = ChoosePrecision(CudaHasBFloat16())};
  }
  return CannotRun("this dstrain was built without the CUDA Toolkit");
}

}  // namespace

absl::StatusOr<Device> OpenDevice(const std::string& name) {
  if (name == "cpu" || (name.empty() && !HasNvidiaDriver())) return OpenCpu();
  absl::StatusOr<Device> device = OpenCuda();
  if (device.ok()) return device;
  const std::string why = MessageOf(device.status());
  if (!name.empty()) {
    return WithHint(CannotRun("cannot use CUDA: {}", why),
                    "--device cpu runs without it");
  }
  Notice("Using the CPU, not CUDA: {}.", why);
  return OpenCpu();
}

std::string Describe(Device device) {
  return fmt::format(
      "{}, {}",
      device.cuda ? "CUDA" : "the CPU, " + Counted(ThreadCount(), "thread"),
      device.precision == Precision::kFloat32 ? "float32" : "bfloat16");
}

std::optional<int64_t> FreeCardBytes(Device device) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaFreeBytes();
  }
  return std::nullopt;
}

bool IsOutOfMemory(const std::exception& error) {
  // Torch's CPU allocator throws its general error.
  return dynamic_cast<const std::bad_alloc*>(&error) ||
         dynamic_cast<const c10::OutOfMemoryError*>(&error) ||
         std::strstr(error.what(), "can't allocate memory");
}

std::shared_ptr<void> AllocateZeros(Device device, size_t bytes) {
  const auto tensor = std::make_shared<at::Tensor>(at::zeros(
      {static_cast<int64_t>(bytes)},
      at::TensorOptions(at::kByte).device(device.cuda ? at::kCUDA : at::kCPU)));
  return {tensor, tensor->data_ptr()};
}

void CopyBytes(Device device, void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaCopy(to, from, bytes);
  }
  std::memcpy(to, from, bytes);
}

}  // namespace ds
