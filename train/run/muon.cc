#include "train/run/muon.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/dot.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>

#include "train/compute/launch.h"

namespace ds {
namespace {

constexpr float kMomentum = 0.9;

// The angle of a step, for a rate that suits Adam on the other weights.
constexpr float kRadiansPerRate = 5;

// The cost grows with the rows of a block. With these it is a tenth of a step
// on the CPU; a ResNet's 512 would take as long as the step itself.
constexpr int64_t kMostRows = 96;

at::TensorOptions FloatsOn(Device device) {
  return at::TensorOptions(at::kFloat)
      .device(device.cuda ? at::kCUDA : at::kCPU);
}

// For each Gram matrix X X', the Q that gives Q X nearly orthonormal rows of
// some length. This is Jordan's Newton-Schulz iteration, done on the small
// square matrices alone: X itself is touched twice and not ten times.
at::Tensor Whiteners(at::Tensor grams) {
  constexpr int kIterations = 5;
  // The norm sums fourth powers of gradients. Those of a head that has nothing
  // to find fall to 1e-10, and as floats the sum would be zero.
  grams.div_(at::linalg_vector_norm(grams, 2, {{1, 2}}, true, at::kDouble)
                 .add_(1e-30));
  at::Tensor whiteners;
  for (int i = 0; i < kIterations; ++i) {
    const at::Tensor factor = at::baddbmm(grams, grams, grams, -4.775, 2.0315);
    factor.diagonal(0, 1, 2).add_(3.4445);
    whiteners = i == 0 ? factor : at::bmm(factor, whiteners);
    if (i + 1 < kIterations) grams = at::bmm(at::bmm(factor, grams), factor);
  }
  return whiteners;
}

}  // namespace

Muon::Muon(Network& network, float backbone_share, Device device)
    : network_(network), device_(device) {
  const Graph& graph = network.graph();
  for (const auto& [parameter, offset] : network.layout().entries) {
    end_ = offset;
    if (parameter.role != Role::kKernel ||
        std::ranges::contains(graph.outputs, parameter.node)) {
      break;
    }
    const int64_t filters = parameter.shape[0];
    int64_t rows = std::min(filters, kMostRows);
    while (filters % rows != 0) --rows;
    const bool in_backbone =
        graph.nodes[parameter.node].block != Node::kNoBlock;
    kernels_.push_back({offset, filters / rows, rows,
                        parameter.size() / filters, blocks_by_rows_[rows],
                        in_backbone ? backbone_share : 1});
    blocks_by_rows_[rows] += filters / rows;
  }
  products_ = Buffer<KernelProducts>(device, kernels_.size());
}

// A block's result keeps the length of its momentum, which its Gram matrix
// lost, so the blocks of one kernel move in proportion to their gradients.
void Muon::Propose(float* velocities, float* scratch, const Tally* tally) {
  const c10::InferenceMode without_autograd;
  float* const gradients = network_.gradients().data();
  ForEach(device_, end_, LookAhead{kMomentum, gradients, velocities, tally});

  const auto blocks_in = [&](float* flat, const Kernel& it) {
    return at::from_blob(flat + it.offset, {it.blocks, it.rows, it.columns},
                         FloatsOn(device_));
  };
  // By their rows: the blocks' Gram matrices, and then their whiteners.
  std::map<int64_t, at::Tensor> squares;
  for (const auto& [rows, count] : blocks_by_rows_)
    squares[rows] = at::empty({count, rows, rows}, FloatsOn(device_));
  const auto squares_of = [&](const Kernel& it) {
    return squares.at(it.rows).narrow(0, it.first_block, it.blocks);
  };

  // No one of these products fills a card.
  Sidelines sidelines(device_);
  for (const Kernel& kernel : kernels_) {
    sidelines.Start([blocks = blocks_in(gradients, kernel),
                     grams = squares_of(kernel)]() mutable {
      at::bmm_out(grams, blocks, blocks.transpose(1, 2));
    });
  }
  sidelines.Join();
  for (const auto& [rows, grams] : squares)
    sidelines.Start([grams = grams] { grams.copy_(Whiteners(grams)); });
  sidelines.Join();
  for (size_t k = 0; k < kernels_.size(); ++k) {
    sidelines.Start([&, k] {
      const Kernel& kernel = kernels_[k];
      at::Tensor direction = blocks_in(scratch, kernel);
      at::bmm_out(direction, squares_of(kernel), blocks_in(gradients, kernel));
      Turn(kernel, scratch + kernel.offset, products_.data() + k, tally);
    });
  }
  sidelines.Join();
}

void Muon::Turn(const Kernel& kernel, float* direction,
                KernelProducts* products, const Tally* tally) {
  // Not by SumEach, whose order on a card would let the ranks drift apart.
  const auto dot = [&](float* a, float* b, float& into) {
    at::Tensor result = at::from_blob(&into, {}, FloatsOn(device_));
    at::dot_out(result, at::from_blob(a, kernel.size(), FloatsOn(device_)),
                at::from_blob(b, kernel.size(), FloatsOn(device_)));
  };
  float* const weights = network_.weights().data() + kernel.offset;
  dot(weights, weights, products->weights);
  dot(direction, direction, products->direction);
  dot(weights, direction, products->mixed);
  ForEach(device_, 1,
          SettleTurn{kRadiansPerRate * kernel.share, products, tally});
  ForEach(device_, kernel.size(),
          TurnKernel{products, weights, direction,
                     network_.gradients().data() + kernel.offset});
}

}  // namespace ds
