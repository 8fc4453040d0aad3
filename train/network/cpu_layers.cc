#include <ATen/ops/empty.h>

#include <cmath>
#include <utility>

#include "train/cpu/batch_norm.h"
#include "train/cpu/winograd.h"
#include "train/network/layer.h"

namespace ds {
namespace {

// Leaves a slice of channels as it is, which saves copying it.
at::Tensor ChannelsLast(const at::Tensor& tensor) {
  const bool is_fine = tensor.stride(1) == 1 &&
                       tensor.stride(2) == tensor.stride(3) * tensor.size(3) &&
                       tensor.stride(0) == tensor.stride(2) * tensor.size(2);
  return is_fine ? tensor : tensor.clone(at::MemoryFormat::ChannelsLast);
}

// `tensor` must be as ChannelsLast leaves it.
template <typename T>
Planes<T> PlanesOf(const at::Tensor& tensor) {
  const auto size = [&](int axis) {
    return static_cast<int>(tensor.size(axis));
  };
  return {static_cast<T*>(tensor.data_ptr()),
          size(0),
          {size(3), size(2)},
          size(1),
          tensor.stride(3)};
}

at::Tensor EmptyLike(const at::Tensor& tensor, int64_t channels) {
  return at::empty({tensor.size(0), channels, tensor.size(2), tensor.size(3)},
                   tensor.options(), at::MemoryFormat::ChannelsLast);
}

float* FloatsOf(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

class WinogradConv : public Layer {
 public:
  explicit WinogradConv(LayerWeights weights) : weights_(std::move(weights)) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const at::Tensor& kernel = weights_.value(Role::kKernel);
    const at::Tensor input = ChannelsLast(inputs[0]);
    at::Tensor output = EmptyLike(input, kernel.size(0));
    WinogradForward(PlanesOf<float>(input), FloatsOf(kernel),
                    FloatsOf(weights_.value(Role::kBias)),
                    PlanesOf<float>(output));
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& any_gradient,
                   bool for_inputs) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    const at::Tensor gradient = ChannelsLast(any_gradient);
    if (float* const total = FloatsOf(weights_.gradient(Role::kKernel))) {
      WinogradKernelGradient(PlanesOf<float>(input), PlanesOf<float>(gradient),
                             total);
    }
    if (float* total = FloatsOf(weights_.gradient(Role::kBias))) {
      const Planes<float> planes = PlanesOf<float>(gradient);
      for (const float mean : MomentsOf(planes).mean) {
        *total++ += mean * planes.Pixels();
      }
    }
    if (!for_inputs) return Tensors(1);
    at::Tensor result = EmptyLike(input, input.size(1));
    WinogradInputGradient(PlanesOf<float>(gradient),
                          FloatsOf(weights_.value(Role::kKernel)),
                          PlanesOf<float>(result));
    return {result};
  }

 private:
  LayerWeights weights_;
};

template <typename T>
class FusedBatchNorm : public Layer {
 public:
  FusedBatchNorm(const Node& node, LayerWeights weights)
      : weights_(std::move(weights)),
        how_{.scale = FloatsOf(weights_.value(Role::kScale)),
             .shift = FloatsOf(weights_.value(Role::kShift)),
             .negative_slope = NegativeSlope(node.activation)} {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    const Planes<T> planes = PlanesOf<T>(input);
    float* const mean = FloatsOf(weights_.value(Role::kMean));
    float* const variance = FloatsOf(weights_.value(Role::kVariance));
    how_.of_batch = pass.momentum.has_value();
    if (pass.momentum) {
      how_.moments = MomentsOf(planes);
      const float unbias =
          planes.Pixels() / std::max(planes.Pixels() - 1.f, 1.f);
      for (int c = 0; c < planes.channels; ++c) {
        if (!std::isfinite(how_.moments.variance[c])) continue;
        mean[c] += *pass.momentum * (how_.moments.mean[c] - mean[c]);
        variance[c] +=
            *pass.momentum * (how_.moments.variance[c] * unbias - variance[c]);
      }
    } else {
      how_.moments = {{mean, mean + planes.channels},
                      {variance, variance + planes.channels}};
    }
    at::Tensor output = EmptyLike(input, planes.channels);
    Normalize(how_, planes, PlanesOf<T>(output));
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& any_gradient,
                   bool) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    const at::Tensor gradient = ChannelsLast(any_gradient);
    at::Tensor result = EmptyLike(input, input.size(1));
    NormalizeBackward(how_, PlanesOf<T>(input), PlanesOf<T>(gradient),
                      FloatsOf(weights_.gradient(Role::kScale)),
                      FloatsOf(weights_.gradient(Role::kShift)),
                      PlanesOf<T>(result));
    return {result};
  }

 private:
  LayerWeights weights_;
  Normalization how_;
};

}  // namespace

std::unique_ptr<Layer> MakeCpuLayer(const Node& node, LayerWeights weights,
                                    Precision precision) {
  const bool is_float = precision == Precision::kFloat32;
  if (node.op == Op::kBatchNorm && node.activation != Activation::kMish) {
    if (is_float) {
      return std::make_unique<FusedBatchNorm<float>>(node, std::move(weights));
    }
    return std::make_unique<FusedBatchNorm<BFloat16>>(node, std::move(weights));
  }
  // Winograd's rounding errors would swamp bfloat16's eight bits.
  if (is_float && node.op == Op::kConv && node.kernel == 3 &&
      node.stride == 1 && node.activation == Activation::kNone &&
      WinogradFits(weights.value(Role::kKernel).size(1), node.channels)) {
    return std::make_unique<WinogradConv>(std::move(weights));
  }
  return nullptr;
}

}  // namespace ds
