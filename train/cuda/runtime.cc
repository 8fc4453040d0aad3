// We link a CUDA runtime of our own, beside Torch's. Both work in the card's
// primary context, so streams and memory of either serve the other.
#include "train/cuda/runtime.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <array>
#include <stdexcept>

namespace ds {

// Launches a kernel that does nothing.
void CudaLaunchProbe();

namespace {

void Require(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

TorchModule& Torch() {
  static TorchModule* const module = [] {
    void* const library =
        dlopen("$ORIGIN/libdskit_torch_cuda.so", RTLD_NOW | RTLD_GLOBAL);
    if (library == nullptr) {
      throw std::runtime_error(
          std::string("Torch's CUDA library cannot be loaded: ") + dlerror());
    }
    return reinterpret_cast<decltype(&OpenTorchModule)>(
        dlsym(library, "OpenTorchModule"))();
  }();
  return *module;
}

enum Priority { kUrgent = -1, kOrdinary = 0 };

cudaStream_t NewStream(Priority priority) {
  cudaStream_t stream = nullptr;
  Require(
      cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
  return stream;
}

struct Sideline {
  cudaStream_t stream = NewStream(kOrdinary);
  std::shared_ptr<void> event = CudaNewEvent();

  // One of the two streams waits for what the other has queued.
  void Order(cudaStream_t earlier, cudaStream_t later) const {
    auto* const mark = static_cast<cudaEvent_t>(event.get());
    Require(cudaEventRecord(mark, earlier));
    Require(cudaStreamWaitEvent(later, mark));
  }
};

struct Streams {
  cudaStream_t compute = NewStream(kUrgent);
  cudaStream_t copy = NewStream(kOrdinary);
  // Apart from `compute`, or what other threads queue would be recorded too.
  cudaStream_t recording = NewStream(kUrgent);
  std::array<Sideline, kCudaSidelines> sidelines;
};

const Streams& AllStreams() {
  static const Streams streams;
  return streams;
}

thread_local cudaStream_t thread_stream = nullptr;

void UseStream(cudaStream_t stream) {
  Torch().UseStream(stream);
  thread_stream = stream;
}

cudaStream_t StreamFor(bool on_copy_stream) {
  return on_copy_stream ? AllStreams().copy : CudaStream();
}

}  // namespace

Card CudaCard() {
  Card card = {.runtime_version = CUDART_VERSION};
  cudaDriverGetVersion(&card.driver_version);
  cudaDeviceProp properties;
  cudaError_t error = cudaGetDeviceProperties(&properties, 0);
  if (error == cudaSuccess) {
    card.name = properties.name;
    card.capability = 10 * properties.major + properties.minor;
    CudaLaunchProbe();
    error = cudaGetLastError();
  }
  card.lacks_kernels = error == cudaErrorNoKernelImageForDevice ||
                       error == cudaErrorUnsupportedPtxVersion;
  if (error != cudaSuccess) card.error = cudaGetErrorString(error);
  return card;
}

void CudaLoadTorch() { Torch(); }

void CudaJoinThread() {
  if (thread_stream == nullptr) UseStream(AllStreams().compute);
}

CUstream_st* CudaStream() {
  CudaJoinThread();
  return thread_stream;
}

void CudaOnSideline(int line, const std::function<void()>& work) {
  const Sideline& side = AllStreams().sidelines[line];
  const cudaStream_t own = CudaStream();
  side.Order(own, side.stream);
  UseStream(side.stream);
  try {
    work();
  } catch (...) {
    UseStream(own);
    throw;
  }
  UseStream(own);
}

void CudaJoinSideline(int line) {
  const Sideline& side = AllStreams().sidelines[line];
  side.Order(side.stream, CudaStream());
}

int CudaProcessors() {
  int count = 0;
  Require(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

void CudaCheckLaunch() { Require(cudaGetLastError()); }

void CudaFinish() { Require(cudaStreamSynchronize(CudaStream())); }

int64_t CudaFreeBytes() {
  CudaReleaseCache();
  size_t free = 0;
  size_t total = 0;
  Require(cudaMemGetInfo(&free, &total));
  return free;
}

std::shared_ptr<void> CudaAllocatePinned(size_t bytes) {
  void* memory = nullptr;
  Require(cudaMallocHost(&memory, bytes));
  return {memory, cudaFreeHost};
}

void CudaCopy(bool on_copy_stream, void* to, const void* from, size_t bytes) {
  Require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault,
                          StreamFor(on_copy_stream)));
}

void CudaZero(void* to, size_t bytes) {
  Require(cudaMemsetAsync(to, 0, bytes, CudaStream()));
}

std::shared_ptr<void> CudaNewEvent() {
  cudaEvent_t event = nullptr;
  Require(cudaEventCreateWithFlags(
      &event, cudaEventDisableTiming | cudaEventBlockingSync));
  return {event, cudaEventDestroy};
}

void CudaMark(void* event, bool on_copy_stream) {
  Require(cudaEventRecord(static_cast<cudaEvent_t>(event),
                          StreamFor(on_copy_stream)));
}

void CudaHoldUp(void* event, bool on_copy_stream) {
  Require(cudaStreamWaitEvent(StreamFor(on_copy_stream),
                              static_cast<cudaEvent_t>(event)));
}

void CudaWait(void* event) {
  Require(cudaEventSynchronize(static_cast<cudaEvent_t>(event)));
}

std::unique_ptr<CudaGraph> CudaBeginGraph(CudaGraph* sharing) {
  UseStream(AllStreams().recording);
  try {
    return Torch().BeginGraph(sharing);
  } catch (...) {
    UseStream(AllStreams().compute);
    throw;
  }
}

void CudaEndGraph(CudaGraph& graph) {
  try {
    graph.End();
  } catch (...) {
    UseStream(AllStreams().compute);
    throw;
  }
  UseStream(AllStreams().compute);
}

void CudaReleaseCache() { Torch().ReleaseCache(); }

}  // namespace ds
