// A node of a graph, bound to its weights. Layers give their own gradients:
// without autograd there is no tape to build, and gradients go straight into
// the flat buffer.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "train/compute/device.h"
#include "train/network/graph.h"
#include "train/network/weights.h"

namespace ds {

// All activations are NCHW in shape and channels-last in memory.
using Tensors = std::vector<at::Tensor>;

inline at::ScalarType TypeOf(Precision precision) {
  return std::array{at::kFloat, at::kBFloat16,
                    at::kHalf}[static_cast<int>(precision)];
}

// Views of the flat buffers. What a layer lacks is undefined, and so is the
// gradient of what does not learn.
class LayerWeights {
 public:
  at::Tensor& value(Role role) { return values_[static_cast<int>(role)]; }
  at::Tensor& gradient(Role role) { return gradients_[static_cast<int>(role)]; }

 private:
  std::array<at::Tensor, 6> values_;
  std::array<at::Tensor, 6> gradients_;
};

struct Pass {
  bool training = false;  // Backward will follow.
  // Set if batch norm is to use the batch's statistics: their share of the new
  // running ones.
  std::optional<float> momentum;
};

class Layer {
 public:
  virtual ~Layer() = default;

  virtual at::Tensor Forward(const Tensors& inputs, const Pass& pass) = 0;

  // Adds to its weights' gradients and returns its inputs'. Those may be left
  // undefined unless `for_inputs` is set.
  virtual Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                           bool for_inputs) = 0;
};

// Of every activation but mish, which is not a pair of straight lines.
inline float NegativeSlope(Activation activation) {
  if (activation == Activation::kNone) return 1;
  return activation == Activation::kLeakyRelu ? kLeakySlope : 0;
}

// On Torch's operators, for any device.
std::unique_ptr<Layer> MakeTorchLayer(const Node& node, LayerWeights weights);

// On the kernels of train/cpu/; null for a node that they do not serve.
std::unique_ptr<Layer> MakeCpuLayer(const Node& node, LayerWeights weights,
                                    Precision precision);

}  // namespace ds
