#include <utility>

#include "train/cpu/batch_norm.h"
#include "train/cpu/winograd.h"
#include "train/network/layer.h"

namespace ds {
namespace {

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
      std::vector<float> sums(2 * gradient.size(1));
      SumMomentsOnCpu(PlanesOf<float>(gradient), sums.data());
      for (int c = 0; c < gradient.size(1); ++c) total[c] += sums[c];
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

}  // namespace

std::unique_ptr<Layer> MakeCpuLayer(const Node& node, LayerWeights weights,
                                    Precision precision) {
  const bool is_float = precision == Precision::kFloat32;
  // Winograd's rounding errors would swamp bfloat16's eight bits.
  if (is_float && node.op == Op::kConv && node.kernel == 3 &&
      node.stride == 1 && node.activation == Activation::kNone &&
      WinogradFits(weights.value(Role::kKernel).size(1), node.channels)) {
    return std::make_unique<WinogradConv>(std::move(weights));
  }
  return nullptr;
}

}  // namespace ds
