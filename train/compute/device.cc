#include "train/compute/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/ones.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "base/console.h"
#include "base/parallel.h"
#include "base/text.h"
#include "train/compute/block_pool.h"
#include "train/compute/card.h"
#include "train/compute/simd.h"
#include "train/cuda/runtime.h"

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

constexpr std::array kPrecisionNames = {"float32", "bfloat16", "float16"};

decltype(Device::on_host) moved_to_host = {};

absl::StatusOr<Device> DeviceOf(bool cuda, Precision fastest) {
  Device device = {
      .cuda = cuda, .precision = fastest, .on_host = moved_to_host};
  const char* const asked = std::getenv("DSKIT_PRECISION");
  if (asked == nullptr || *asked == '\0') return device;
  const auto* const name =
      std::ranges::find(kPrecisionNames, std::string_view(asked));
  if (name == kPrecisionNames.end()) {
    return WithHint(CannotRun("DSKIT_PRECISION is '{}'", asked),
                    "set it to float32, bfloat16 or float16, or unset it");
  }
  device.precision = static_cast<Precision>(name - kPrecisionNames.begin());
  return device;
}

// Torch's messages go on with a trace of its own code.
std::string_view FirstLineOf(const std::exception& error) {
  const std::string_view text = error.what();
  return text.empty() ? "an unknown error" : text.substr(0, text.find('\n'));
}

bool HasNvidiaDriver() { return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

// Gives Torch its large arrays from a pool.
class PoolAllocator : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    constexpr size_t kLarge = 64 << 10;
    void* const data =
        bytes < kLarge ? c10::alloc_cpu(bytes) : Pool().Take(bytes);
    return {data, data, Free, at::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return Free; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  static BlockPool& Pool() {
    static auto* const pool = new BlockPool;  // Outlives Torch's own statics.
    return *pool;
  }
  static void Free(void* data) {
    if (!Pool().Give(data)) c10::free_cpu(data);
  }
};

absl::StatusOr<Device> OpenCpu() {
  // Every step frees and allocates the same large arrays. Were they returned to
  // the system, faulting them in again would take a fifth of the step.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  static auto* const allocator = new PoolAllocator;
  c10::SetCPUAllocator(allocator);
  // Dead channels decay into subnormal numbers, which take 100 cycles each.
#pragma omp parallel
  at::Context::setFlushDenormal(true);
  return DeviceOf(/*cuda=*/false, CpuHasBFloat16() ? Precision::kBFloat16
                                                   : Precision::kFloat32);
}

// Returns the card's fastest precision. It must come before any convolution on
// the CPU, at which Torch would settle for good on having no CUDA.
absl::StatusOr<Precision> OpenCuda() try {
  if constexpr (kHasCudaKernels) {
    const Card card = CudaCard();
    RETURN_IF_ERROR(CheckCard(card));
    CudaLoadTorch();
    at::globalContext().lazyInitDevice(at::kCUDA);
    TuneConvolutions(true);
    // TF32 would keep only eleven bits of a 16-bit image.
    at::globalContext().setAllowTF32CuDNN(false);
    CudaJoinThread();
    at::ones({1}, at::kCUDA).item();  // Torch may lack kernels for it too.
    return card.HasBFloat16() ? Precision::kBFloat16 : Precision::kFloat16;
  }
  return WithHint(CannotRun("this dstrain was built without CUDA"),
                  "build it with ./dev, which installs NVIDIA's compiler");
} catch (const std::exception& error) {
  return CannotRun("{}", FirstLineOf(error));
}

std::shared_ptr<void> Allocate(c10::Allocator& allocator, size_t bytes) {
  const auto block = std::make_shared<c10::DataPtr>(allocator.allocate(bytes));
  return {block, block->get()};
}

}  // namespace

void MoveToHost(const std::vector<std::string>& names) {
  for (size_t work = 0; work < kWorkNames.size(); ++work)
    moved_to_host[work] = std::ranges::contains(names, kWorkNames[work]);
}

absl::StatusOr<Device> OpenDevice(const std::string& name) {
  at::set_num_threads(ThreadCount());  // Beside a card too, for --on-host.
  if (name == "cpu" || (name.empty() && !HasNvidiaDriver())) return OpenCpu();
  const absl::StatusOr<Precision> fastest = OpenCuda();
  if (fastest.ok()) return DeviceOf(/*cuda=*/true, *fastest);
  const std::string why = MessageOf(fastest.status());
  const std::string mend = HintOf(fastest.status());
  if (!name.empty()) {
    return WithHint(
        CannotRun("cannot use CUDA: {}", why),
        mend + (mend.empty() ? "" : "; ") + "--device cpu runs without a card");
  }
  Notice("Using the CPU, not CUDA: {}{}.", why,
         mend.empty() ? "" : "; " + mend);
  return OpenCpu();
}

void TuneConvolutions(bool tunes) {
  at::globalContext().setBenchmarkCuDNN(tunes);
}

std::string Describe(Device device) {
  std::string where = "the CPU, " + Counted(ThreadCount(), "thread");
  if constexpr (kHasCudaKernels) {
    if (device.cuda) where = "CUDA, " + CudaCard().name;
  }
  return fmt::format("{}, {}", where,
                     kPrecisionNames[std::to_underlying(device.precision)]);
}

std::optional<int64_t> FreeCardBytes(Device device) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaFreeBytes();
  }
  return std::nullopt;
}

bool IsOutOfMemory(const std::exception& error) {
  // Torch's CPU allocator throws its general error, and so do CUDA's libraries.
  return dynamic_cast<const std::bad_alloc*>(&error) ||
         dynamic_cast<const c10::OutOfMemoryError*>(&error) ||
         std::strstr(error.what(), "can't allocate memory") ||
         std::strstr(error.what(), "out of memory") ||
         std::strstr(error.what(), "ALLOC_FAILED") ||
         std::strstr(error.what(), "ALLOCATION_FAILED");
}

absl::Status StatusOf(const std::exception& error) {
  const std::string_view line = FirstLineOf(error);
  if (IsOutOfMemory(error)) {
    return WithHint(CannotRun("memory ran out: {}", line),
                    "end what else holds the memory, and run the same command "
                    "again; a smaller input size needs less");
  }
  if (!line.starts_with("CUDA") && !line.starts_with("cuDNN"))
    return CannotRun("{}", line);
  return WithHint(
      CannotRun("the card failed: {}", line),
      "--on-host render,decode,loss,launch leaves it only the network, and "
      "--device cpu leaves it nothing");
}

absl::Status Catching(const std::function<absl::Status()>& work) try {
  return work();
} catch (const std::exception& error) {
  return StatusOf(error);
}

std::shared_ptr<void> AllocateZeros(Device device, size_t bytes) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) {
      CudaJoinThread();
      std::shared_ptr<void> memory =
          Allocate(*c10::GetAllocator(at::kCUDA), bytes);
      StartZeroing(device, memory.get(), bytes);
      CudaFinish();  // The copy stream may be the next to write there.
      return memory;
    }
  }
  std::shared_ptr<void> memory = Allocate(*c10::GetCPUAllocator(), bytes);
  StartZeroing(device, memory.get(), bytes);
  return memory;
}

std::shared_ptr<void> AllocatePinned(Device device, size_t bytes) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda && bytes > 0) return CudaAllocatePinned(bytes);
  }
  return Allocate(*c10::GetCPUAllocator(), bytes);
}

void CopyBytes(Device device, void* to, const void* from, size_t bytes) {
  StartCopy(device, Stream::kCompute, to, from, bytes);
  if constexpr (kHasCudaKernels) {
    if (device.cuda) CudaFinish();
  }
}

void StartCopy(Device device, Stream stream, void* to, const void* from,
               size_t bytes) {
  if (bytes == 0) return;
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaCopy(stream == Stream::kCopy, to, from, bytes);
  }
  std::memcpy(to, from, bytes);
}

void StartZeroing(Device device, void* to, size_t bytes) {
  if (bytes == 0) return;
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaZero(to, bytes);
  }
  // On all threads, since the first write to a page costs far more than that.
  constexpr size_t kPiece = 8 << 20;
  ShareOut((bytes + kPiece - 1) / kPiece, [&](int64_t piece) {
    const size_t first = piece * kPiece;
    std::memset(static_cast<char*>(to) + first, 0,
                std::min(kPiece, bytes - first));
  });
}

Event::Event(Device device) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) event_ = CudaNewEvent();
  }
}

void Event::Mark(Stream stream) const {
  if constexpr (kHasCudaKernels) {
    if (event_) CudaMark(event_.get(), stream == Stream::kCopy);
  }
}

void Event::HoldUp(Stream stream) const {
  if constexpr (kHasCudaKernels) {
    if (event_) CudaHoldUp(event_.get(), stream == Stream::kCopy);
  }
}

void Event::Wait() const {
  if constexpr (kHasCudaKernels) {
    if (event_) CudaWait(event_.get());
  }
}

std::vector<float> Download(Device device, Numbers from, size_t count) {
  return WithType(from.precision, from.data, [&](const auto* data) {
    std::vector<float> values;
    values.reserve(count);
    for (const auto value : Download(device, data, count))
      values.push_back(Widen(value));
    return values;
  });
}

}  // namespace ds
