#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "train/ranks/nccl/module.h"

void DskitOpenNccl(const c10::intrusive_ptr<c10d::Store>& store, int rank,
                   int count, std::chrono::seconds patience,
                   c10::intrusive_ptr<c10d::Backend>& backend) {
  // Ahead of the backward pass's kernels, or the sums would not overlap them.
  const auto options =
      c10d::ProcessGroupNCCL::Options::create(/*is_high_priority_stream=*/true);
  options->timeout = patience;
  backend =
      c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, count, options);
  // Now, so that a fault of the network shows before the first step.
  backend->eagerConnectSingleDevice(at::Device(at::kCUDA, 0));
}
