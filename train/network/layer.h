// A node of a graph, bound to its weights. Layers give their own gradients:
// without autograd there is no tape to build, and gradients go straight into
// the flat buffer.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "train/compute/device.h"
#include "train/compute/sidelines.h"
#include "train/cpu/planes.h"
#include "train/network/batch_norm_math.h"
#include "train/network/graph.h"
#include "train/network/weights.h"

namespace ds {

// All activations are NCHW in shape and channels-last in memory.
using Tensors = std::vector<at::Tensor>;

inline at::ScalarType TypeOf(Precision precision) {
  return std::array{at::kFloat, at::kBFloat16,
                    at::kHalf}[std::to_underlying(precision)];
}

inline Precision PrecisionOf(const at::Tensor& tensor) {
  if (tensor.scalar_type() == at::kFloat) return Precision::kFloat32;
  return tensor.scalar_type() == at::kHalf ? Precision::kFloat16
                                           : Precision::kBFloat16;
}

inline Size SizeOf(const at::Tensor& tensor) {
  return {static_cast<int>(tensor.size(3)), static_cast<int>(tensor.size(2))};
}

// Leaves a slice of channels as it is, which saves copying it.
inline at::Tensor ChannelsLast(const at::Tensor& tensor) {
  const bool is_fine = tensor.stride(1) == 1 &&
                       tensor.stride(2) == tensor.stride(3) * tensor.size(3) &&
                       tensor.stride(0) == tensor.stride(2) * tensor.size(2);
  return is_fine ? tensor : tensor.clone(at::MemoryFormat::ChannelsLast);
}

// `tensor` must be as ChannelsLast leaves it.
template <typename T>
Planes<T> PlanesOf(const at::Tensor& tensor) {
  return {static_cast<T*>(tensor.data_ptr()), static_cast<int>(tensor.size(0)),
          SizeOf(tensor), static_cast<int>(tensor.size(1)), tensor.stride(3)};
}

inline at::Tensor EmptyLike(const at::Tensor& tensor, int64_t channels) {
  return at::empty({tensor.size(0), channels, tensor.size(2), tensor.size(3)},
                   tensor.options(), at::MemoryFormat::ChannelsLast);
}

inline at::Tensor EmptyLike(const at::Tensor& tensor, Size size) {
  return at::empty({tensor.size(0), tensor.size(1), size.height, size.width},
                   tensor.options(), at::MemoryFormat::ChannelsLast);
}

// Of two terms, or of `term` alone if `other` is undefined.
at::Tensor Sum(const at::Tensor& term, const at::Tensor& other);

// The same, through an activation. `result` may be `term`, and must be as
// ChannelsLast leaves it.
void SumInto(const at::Tensor& result, const at::Tensor& term,
             const at::Tensor& other, Activation activation);

// Slices of the channels of `whole`, as wide as each of `parts`.
inline Tensors SplitLike(const Tensors& parts, const at::Tensor& whole) {
  std::vector<int64_t> widths;
  widths.reserve(parts.size());
  for (const at::Tensor& part : parts) widths.push_back(part.size(1));
  return whole.split_with_sizes(widths, 1);
}

inline float* FloatsOf(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

// Views of the flat buffers. What a layer lacks is undefined, and so is the
// gradient of what does not learn. A convolution's values are in the
// activations' type, and all else is float32.
class LayerWeights {
 public:
  at::Tensor& value(Role role) { return values_[std::to_underlying(role)]; }
  at::Tensor& gradient(Role role) {
    return gradients_[std::to_underlying(role)];
  }

  // Of a batch norm whose statistics are not frozen, one for each channel.
  ChannelSums* sums = nullptr;

 private:
  std::array<at::Tensor, 6> values_;
  std::array<at::Tensor, 6> gradients_;
};

struct Pass {
  bool training = false;  // Backward will follow.
  SliceWeights slice;
};

struct BackwardPass {
  bool for_inputs;  // Otherwise their gradients may be left undefined.
  Sidelines& sidelines;
};

class Layer {
 public:
  virtual ~Layer() = default;

  virtual at::Tensor Forward(const Tensors& inputs, const Pass& pass) = 0;

  // What the last Forward gave, without its side effects. Only for a node that
  // IsQuickToRemake.
  virtual at::Tensor Remake(const Tensors& inputs) {
    return Forward(inputs, {});
  }

  // Adds to its weights' gradients and returns its inputs'.
  virtual Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                           const BackwardPass& pass) = 0;
};

// Of every activation but mish, which is not a pair of straight lines.
inline float NegativeSlope(Activation activation) {
  if (activation == Activation::kNone) return 1;
  return activation == Activation::kLeakyRelu ? kLeakySlope : 0;
}

inline AnyActivation AnyActivationOf(Activation activation) {
  return {activation == Activation::kMish, {NegativeSlope(activation)}};
}

inline bool HasCpuLayers(Device device) {
  return !device.IsLikeCard() && device.precision != Precision::kFloat16;
}

std::unique_ptr<Layer> MakeBatchNormLayer(const Node& node,
                                          const LayerWeights& weights,
                                          Device device);

// For any device: a convolution, and a node without weights.
std::unique_ptr<Layer> MakeTorchConv(const Node& node, LayerWeights weights);
std::unique_ptr<Layer> MakeRowLayer(const Node& node);

// On the kernels of train/cpu/; null for a node that they do not serve.
std::unique_ptr<Layer> MakeCpuLayer(const Node& node, LayerWeights weights,
                                    Precision precision);

}  // namespace ds
