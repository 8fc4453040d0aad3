#include "train/cuda/torch_module.h"

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>

namespace ds {
namespace {

constexpr c10::DeviceIndex kCard = 0;

class TorchGraph : public CudaGraph {
 public:
  explicit TorchGraph(const TorchGraph* sharing)
      : pool_(sharing ? sharing->pool_ : at::cuda::graph_pool_handle()) {
    // The default mode would forbid the loader's threads to wait for events.
    graph_->capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
  }

  void End() override {
    try {
      graph_->capture_end();
    } catch (const c10::Error&) {
      Abandon();
      throw;
    }
  }

  void Replay() override { graph_->replay(); }

 private:
  // Where CUDA rejects a recording, Torch throws before it has told its
  // allocators, which keep pointers to the graph.
  void Abandon() {
    [[maybe_unused]] const auto* const kept_for_good = graph_.release();
    try {
      c10::cuda::CUDACachingAllocator::endAllocateToPool(kCard, pool_);
    } catch (const c10::Error&) {  // NOLINT: it had told them after all.
    }
    c10::cuda::CUDACachingAllocator::releasePool(kCard, pool_);
  }

  c10::MempoolId_t pool_;
  std::unique_ptr<at::cuda::CUDAGraph> graph_ =
      std::make_unique<at::cuda::CUDAGraph>();
};

class Module : public TorchModule {
 public:
  void UseStream(CUstream_st* stream) override {
    c10::cuda::setCurrentCUDAStream(
        c10::cuda::getStreamFromExternal(stream, kCard));
  }

  std::unique_ptr<CudaGraph> BeginGraph(CudaGraph* sharing) override {
    return std::make_unique<TorchGraph>(static_cast<TorchGraph*>(sharing));
  }

  void ReleaseCache() override {
    c10::cuda::CUDACachingAllocator::emptyCache();
  }
};

}  // namespace

TorchModule* OpenTorchModule() { return new Module; }

}  // namespace ds
