// All that we ask of CUDA's runtime, for train/compute/. A process uses the
// first card that it can see. Faults are thrown, as Torch's are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "train/cuda/torch_module.h"

namespace ds {

// False in a build without the CUDA Toolkit, which lacks these functions.
inline constexpr bool kHasCudaKernels = DSKIT_CUDA;

struct Card {
  int driver_version = 0;  // 13020 is CUDA 13.2; 0 means that there is none.
  int runtime_version = 0;
  std::string name;    // Empty if there is no card.
  int capability = 0;  // 75 is 7.5.
  bool lacks_kernels = false;
  std::string error;  // Why no kernel ran, if none did.

  bool HasBFloat16() const { return capability >= 80; }
};

// Tries to run a kernel, and never throws.
Card CudaCard();

// Loads Torch's CUDA operators, which takes a second.
void CudaLoadTorch();

// Has Torch's operators on this thread use the compute stream.
void CudaJoinThread();

// Where this thread's work goes: the compute stream, or a graph.
CUstream_st* CudaStream();

// Calls `work` with a stream of that number for this thread's, on which it
// follows what the thread has queued so far.
inline constexpr int kCudaSidelines = 4;
void CudaOnSideline(int line, const std::function<void()>& work);

// What this thread queues from now on waits for that stream.
void CudaJoinSideline(int line);

// The card's streaming multiprocessors.
int CudaProcessors();

// Throws if this thread's last launch failed.
void CudaCheckLaunch();

// Waits for the compute stream.
void CudaFinish();

int64_t CudaFreeBytes();
std::shared_ptr<void> CudaAllocatePinned(size_t bytes);
void CudaCopy(bool on_copy_stream, void* to, const void* from, size_t bytes);
void CudaZero(void* to, size_t bytes);

std::shared_ptr<void> CudaNewEvent();
void CudaMark(void* event, bool on_copy_stream);
void CudaHoldUp(void* event, bool on_copy_stream);
void CudaWait(void* event);

// Until CudaEndGraph, this thread's work is recorded and not done. Other
// threads go on as before. `sharing`, if not null, lends the graph its memory.
std::unique_ptr<CudaGraph> CudaBeginGraph(CudaGraph* sharing);
void CudaEndGraph(CudaGraph& graph);

// Hands back to the driver what Torch's allocator holds unused.
void CudaReleaseCache();

}  // namespace ds
