// Convolutions by cuDNN on a card, and by oneDNN on the CPU.
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include <utility>

#include "train/network/layer.h"

namespace ds {
namespace {

// Those libraries get no slice of a wider array's channels.
at::Tensor Dense(const at::Tensor& any) {
  const at::Tensor tensor = ChannelsLast(any);
  return tensor.stride(3) == tensor.size(1) ? tensor : Sum(tensor, {});
}

class Conv : public Layer {
 public:
  Conv(const Node& node, LayerWeights weights)
      : stride_(node.stride),
        padding_(node.kernel / 2),
        activation_(node.activation),
        weights_(std::move(weights)),
        kernel_(weights_.value(Role::kKernel)) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    at::Tensor bias = weights_.value(Role::kBias);
    // oneDNN adds a bias for nothing. On a card, Torch takes a slow pass for
    // it.
    const at::Tensor fused =
        kernel_.is_cpu() ? std::exchange(bias, {}) : at::Tensor();
    at::Tensor output = Dense(
        at::convolution(Dense(inputs[0]), kernel_, fused, {stride_, stride_},
                        {padding_, padding_}, {1, 1}, false, {0, 0}, 1));
    if (bias.defined()) bias = bias.as_strided(output.sizes(), {0, 1, 0, 0});
    if (bias.defined() || activation_ != Activation::kNone)
      SumInto(output, output, bias, activation_);
    return output;
  }

  // Nothing waits for the weights' gradients until the pass ends, so a card
  // works on them beside the layers that follow.
  Tensors Backward(const Tensors& inputs, const at::Tensor& any_gradient,
                   const BackwardPass& pass) override {
    const auto gradients = [this, input = Dense(inputs[0]),
                            gradient = Dense(any_gradient)](
                               std::array<bool, 3> wanted) {
      return at::convolution_backward(gradient, input, kernel_, kernel_.size(0),
                                      {stride_, stride_}, {padding_, padding_},
                                      {1, 1}, false, {0, 0}, 1, wanted);
    };
    const at::Tensor& kernel_total = weights_.gradient(Role::kKernel);
    const at::Tensor& bias_total = weights_.gradient(Role::kBias);
    if (kernel_total.defined() || bias_total.defined()) {
      pass.sidelines.Start([=] {
        const auto [input, kernel, bias] =
            gradients({false, kernel_total.defined(), bias_total.defined()});
        if (kernel_total.defined()) kernel_total.add_(kernel);
        if (bias_total.defined()) bias_total.add_(bias);
      });
    }
    if (!pass.for_inputs) return Tensors(1);
    return {std::get<0>(gradients({true, false, false}))};
  }

 private:
  int64_t stride_;
  int64_t padding_;
  Activation activation_;  // Only in a folded graph, which is not trained.
  LayerWeights weights_;
  at::Tensor kernel_;
};

}  // namespace

std::unique_ptr<Layer> MakeTorchConv(const Node& node, LayerWeights weights) {
  return std::make_unique<Conv>(node, std::move(weights));
}

}  // namespace ds
