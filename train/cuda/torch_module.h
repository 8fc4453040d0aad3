// The little that needs Torch's CUDA library. That takes a second to load and
// is missing from CPU wheels, so this is a module which programs do not link.
#pragma once

#include <memory>

struct CUstream_st;

namespace ds {

class CudaGraph {
 public:
  virtual ~CudaGraph() = default;
  virtual void End() = 0;     // The recording; it may throw.
  virtual void Replay() = 0;  // On Torch's current stream.
};

class TorchModule {
 public:
  virtual ~TorchModule() = default;

  // For the calling thread.
  virtual void UseStream(CUstream_st* stream) = 0;

  // Records Torch's current stream.
  virtual std::unique_ptr<CudaGraph> BeginGraph(CudaGraph* sharing) = 0;

  virtual void ReleaseCache() = 0;
};

extern "C" TorchModule* OpenTorchModule();

}  // namespace ds
