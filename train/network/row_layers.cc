// The layers without weights, on the bodies of pointwise_math.h. Torch's own
// read two bytes at a time once channels are sliced, and pool far slower.
#include <ATen/ops/add.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/mish.h>

#include <utility>

#include "train/network/pointwise_math.h"
#include "train/network/row_launch.h"

namespace ds {
namespace {

Raster RasterOf(const at::Tensor& tensor) { return {SizeOf(tensor)}; }

// As SumInto, and by a card's kernel on any device.
void SumRowsInto(const at::Tensor& result, const at::Tensor& term,
                 const at::Tensor& other = {},
                 Activation activation = Activation::kNone) {
  FillRows<SumRows>(AnyActivationOf(activation), result, ChannelsLast(term),
                    other.defined() ? ChannelsLast(other) : other);
}

class Add : public Layer {
 public:
  explicit Add(const Node& node) : activation_(node.activation) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    // Mish's slope cannot be told from its output.
    const bool keeps_sum = pass.training && activation_ == Activation::kMish;
    at::Tensor sum = inputs[0];
    const size_t left_over = keeps_sum || inputs.size() == 1 ? 0 : 1;
    for (size_t k = 1; k + left_over < inputs.size(); ++k)
      sum = Sum(sum, inputs[k]);
    at::Tensor output = EmptyLike(sum, sum.size(1));
    SumRowsInto(output, sum, left_over > 0 ? inputs.back() : at::Tensor(),
                activation_);
    if (pass.training && activation_ != Activation::kNone)
      kept_ = keeps_sum ? ChannelsLast(sum) : output;
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    if (activation_ == Activation::kNone)
      return Tensors(inputs.size(), gradient);
    const at::Tensor result = EmptyLike(gradient, gradient.size(1));
    FillRows<ActivateRowsBackward>(AnyActivationOf(activation_), result,
                                   std::exchange(kept_, {}),
                                   ChannelsLast(gradient));
    return Tensors(inputs.size(), result);
  }

 private:
  Activation activation_;
  at::Tensor kept_;
};

class Concat : public Layer {
 public:
  explicit Concat(const Node& node) : channels_(node.channels) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    at::Tensor output = EmptyLike(inputs[0], channels_);
    const Tensors parts = SplitLike(inputs, output);
    for (size_t k = 0; k < inputs.size(); ++k) SumRowsInto(parts[k], inputs[k]);
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    return SplitLike(inputs, gradient);
  }

 private:
  int channels_;
};

class Slice : public Layer {
 public:
  explicit Slice(const Node& node)
      : first_(node.first_channel), count_(node.channels) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    return inputs[0].narrow(1, first_, count_);
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const at::Tensor result = EmptyLike(gradient, inputs[0].size(1)).zero_();
    SumInto(result.narrow(1, first_, count_), gradient, {}, Activation::kNone);
    return {result};
  }

 private:
  int64_t first_;
  int64_t count_;
};

class MaxPool : public Layer {
 public:
  explicit MaxPool(const Node& node) : node_(node) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const PoolWindows windows = WindowsOn(inputs[0]);
    at::Tensor output = EmptyLike(inputs[0], windows.output.size);
    winners_ = pass.training ? EmptyLike(output, node_.channels) : at::Tensor();
    FillRows<PoolRows>(windows, output, ChannelsLast(inputs[0]), winners_);
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const at::Tensor result = EmptyLike(inputs[0], node_.channels);
    FillRows<PoolRowsBackward>(WindowsOn(inputs[0]), result,
                               std::exchange(winners_, {}),
                               ChannelsLast(gradient));
    return {result};
  }

 private:
  PoolWindows WindowsOn(const at::Tensor& input) const {
    return {node_.kernel,
            node_.stride,
            RasterOf(input),
            {node_.SizeFor(SizeOf(input))}};
  }

  const Node node_;
  at::Tensor winners_;
};

class Upsample : public Layer {
 public:
  explicit Upsample(const Node& node) : node_(node) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    at::Tensor output = EmptyLike(input, node_.SizeFor(SizeOf(input)));
    FillRows<UpsampleRows>(Doubling{RasterOf(input), RasterOf(output)}, output,
                           input);
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const at::Tensor result = EmptyLike(inputs[0], node_.channels);
    FillRows<UpsampleRowsBackward>(
        Doubling{RasterOf(result), RasterOf(gradient)}, result,
        ChannelsLast(gradient));
    return {result};
  }

 private:
  const Node node_;
};

}  // namespace

void SumInto(const at::Tensor& result, const at::Tensor& term,
             const at::Tensor& other, Activation activation) {
  if (result.is_cuda()) return SumRowsInto(result, term, other, activation);
  // On the CPU, Torch's loops are several times as fast.
  at::Tensor to = result;
  other.defined() ? at::add_out(to, term, other) : to.copy_(term);
  if (activation == Activation::kMish) {
    at::mish_(to);
  } else if (activation != Activation::kNone) {
    at::leaky_relu_(to, NegativeSlope(activation));
  }
}

at::Tensor Sum(const at::Tensor& term, const at::Tensor& other) {
  at::Tensor sum = EmptyLike(term, term.size(1));
  SumInto(sum, term, other, Activation::kNone);
  return sum;
}

std::unique_ptr<Layer> MakeRowLayer(const Node& node) {
  switch (node.op) {
    case Op::kInput:
    case Op::kBatchNorm:
    case Op::kConv:
      break;
    case Op::kAdd:
      return std::make_unique<Add>(node);
    case Op::kConcat:
      return std::make_unique<Concat>(node);
    case Op::kSlice:
      return std::make_unique<Slice>(node);
    case Op::kMaxPool:
      return std::make_unique<MaxPool>(node);
    case Op::kUpsample:
      return std::make_unique<Upsample>(node);
  }
  return nullptr;
}

}  // namespace ds
