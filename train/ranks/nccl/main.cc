#include <c10/cuda/CUDAFunctions.h>

#include "train/ranks/nccl/module.h"

// TORCH_ROOT may name a release from before Torch replaced this class.
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using Nccl = c10d::ProcessGroupNCCL;
#else
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using Nccl = c10d::nccl2::ProcessGroupNCCL;
#endif

void DskitOpenNccl(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                   int count, std::chrono::seconds patience,
                   c10::intrusive_ptr<c10d::Backend>& backend) {
  // Without a card, the backend's destructor would end the process.
  c10::cuda::device_count_ensure_non_zero();
  // Ahead of the backward pass's kernels, or the sums would not overlap them.
  const auto options = Nccl::Options::create(/*is_high_priority_stream=*/true);
  options->timeout = patience;
  backend = c10::make_intrusive<Nccl>(store, rank, count, options);
  // Now, so that a fault of the network shows before the first step.
  const at::Device card(at::kCUDA, 0);
  backend->setBoundDeviceId(card);
  backend->eagerConnectSingleDevice(card);
}
