#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/leaky_relu_backward.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/max_pool2d_with_indices_backward.h>
#include <ATen/ops/mish.h>
#include <ATen/ops/mish_backward.h>
#include <ATen/ops/upsample_nearest2d.h>
#include <ATen/ops/upsample_nearest2d_backward.h>

#include <utility>

#include "train/network/layer.h"

namespace ds {
namespace {

at::Tensor Dense(const at::Tensor& tensor) {
  return tensor.contiguous(at::MemoryFormat::ChannelsLast);
}

// An activation, which keeps what its gradient needs.
class Activator {
 public:
  explicit Activator(Activation activation) : activation_(activation) {}

  // May overwrite `input`.
  at::Tensor Forward(at::Tensor input, const Pass& pass) {
    if (activation_ == Activation::kNone) return input;
    if (pass.training) kept_ = input;
    if (activation_ == Activation::kMish) return at::mish(input);
    return at::leaky_relu_(input, NegativeSlope(activation_));
  }

  at::Tensor Backward(const at::Tensor& gradient) {
    if (activation_ == Activation::kNone) return gradient;
    const at::Tensor kept = std::exchange(kept_, {});
    if (activation_ == Activation::kMish) {
      return at::mish_backward(gradient, kept);
    }
    return at::leaky_relu_backward(gradient, kept, NegativeSlope(activation_),
                                   /*self_is_result=*/true);
  }

 private:
  Activation activation_;
  at::Tensor kept_;
};

class Conv : public Layer {
 public:
  Conv(const Node& node, LayerWeights weights)
      : stride_(node.stride),
        padding_(node.kernel / 2),
        weights_(std::move(weights)),
        kernel_(weights_.value(Role::kKernel)),
        activator_(node.activation) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    return activator_.Forward(
        Dense(at::convolution(Dense(inputs[0]), kernel_,
                              weights_.value(Role::kBias), {stride_, stride_},
                              {padding_, padding_}, {1, 1}, false, {0, 0}, 1)),
        pass);
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   bool for_inputs) override {
    at::Tensor& kernel_total = weights_.gradient(Role::kKernel);
    at::Tensor& bias_total = weights_.gradient(Role::kBias);
    const auto [input, kernel, bias] = at::convolution_backward(
        Dense(gradient), Dense(inputs[0]), kernel_, kernel_.size(0),
        {stride_, stride_}, {padding_, padding_}, {1, 1}, false, {0, 0}, 1,
        {for_inputs, kernel_total.defined(), bias_total.defined()});
    if (kernel_total.defined()) kernel_total.add_(kernel);
    if (bias_total.defined()) bias_total.add_(bias);
    return {input};
  }

 private:
  int64_t stride_;
  int64_t padding_;
  LayerWeights weights_;
  at::Tensor kernel_;
  Activator activator_;  // Only in a folded graph, which is not trained.
};

class Add : public Layer {
 public:
  explicit Add(const Node& node) : activator_(node.activation) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    at::Tensor sum =
        inputs.size() == 1 ? inputs[0].clone() : inputs[0].add(inputs[1]);
    for (size_t i = 2; i < inputs.size(); ++i) sum.add_(inputs[i]);
    return activator_.Forward(std::move(sum), pass);
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   bool) override {
    return Tensors(inputs.size(), activator_.Backward(gradient));
  }

 private:
  Activator activator_;
};

class Concat : public Layer {
 public:
  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    return Dense(at::cat(inputs, 1));
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   bool) override {
    return SplitLike(inputs, gradient);
  }
};

class Slice : public Layer {
 public:
  explicit Slice(const Node& node)
      : first_(node.first_channel), count_(node.channels) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    return inputs[0].narrow(1, first_, count_);
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   bool) override {
    const int64_t after = inputs[0].size(1) - first_ - count_;
    return {at::constant_pad_nd(gradient, {0, 0, 0, 0, first_, after})};
  }

 private:
  int64_t first_;
  int64_t count_;
};

class MaxPool : public Layer {
 public:
  explicit MaxPool(const Node& node)
      : kernel_(node.kernel), stride_(node.stride) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    auto [output, winners] =
        at::max_pool2d_with_indices(Pad(inputs[0], 1), kernel_, stride_);
    if (pass.training) winners_ = std::move(winners);
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   bool) override {
    return {Pad(at::max_pool2d_with_indices_backward(
                    Dense(gradient), Pad(inputs[0], 1), kernel_, stride_, 0, 1,
                    false, std::exchange(winners_, {})),
                -1)};
  }

 private:
  // Torch's own padding is with minus infinity. A sign of -1 takes ours off.
  at::Tensor Pad(const at::Tensor& tensor, int sign) const {
    const int64_t n = sign * ((kernel_ - 1) / 2);
    return Dense(n == 0 ? tensor : at::constant_pad_nd(tensor, {n, n, n, n}));
  }

  int64_t kernel_;
  int64_t stride_;
  at::Tensor winners_;
};

class Upsample : public Layer {
 public:
  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const at::Tensor input = Dense(inputs[0]);
    return at::upsample_nearest2d(input,
                                  {input.size(2) * 2, input.size(3) * 2});
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   bool) override {
    return {at::upsample_nearest2d_backward(
        Dense(gradient), gradient.sizes().slice(2), inputs[0].sizes())};
  }
};

}  // namespace

std::unique_ptr<Layer> MakeTorchLayer(const Node& node, LayerWeights weights) {
  switch (node.op) {
    case Op::kInput:
    case Op::kBatchNorm:
      break;
    case Op::kConv:
      return std::make_unique<Conv>(node, std::move(weights));
    case Op::kAdd:
      return std::make_unique<Add>(node);
    case Op::kConcat:
      return std::make_unique<Concat>();
    case Op::kSlice:
      return std::make_unique<Slice>(node);
    case Op::kMaxPool:
      return std::make_unique<MaxPool>(node);
    case Op::kUpsample:
      return std::make_unique<Upsample>();
  }
  return nullptr;
}

}  // namespace ds
