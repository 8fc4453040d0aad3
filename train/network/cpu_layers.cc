#include <utility>

#include "train/cpu/batch_norm.h"
#include "train/cpu/convolution.h"
#include "train/cpu/pointwise.h"
#include "train/network/layer.h"

namespace ds {
namespace {

// A tensor as the kernels take it, which lives as long as this does.
struct View : Planes<float> {
  explicit View(const at::Tensor& any) : tensor(ChannelsLast(any)) {
    static_cast<Planes<float>&>(*this) = PlanesOf<float>(tensor);
  }

  // New memory for as many images.
  View With(Size new_size, int new_channels) const {
    return View(
        at::empty({count, new_channels, new_size.height, new_size.width},
                  tensor.options(), at::MemoryFormat::ChannelsLast));
  }
  View Alike() const { return With(size, channels); }

  at::Tensor tensor;
};

class Conv : public Layer {
 public:
  Conv(const Node& node, LayerWeights weights)
      : node_(node),
        weights_(std::move(weights)),
        conv_{FloatsOf(weights_.value(Role::kKernel)), node.kernel,
              node.stride},
        is_winograd_(WinogradFits(conv_, weights_.value(Role::kKernel).size(1),
                                  node.channels)) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const View input(inputs[0]);
    const View output = input.With(node_.SizeFor(input.size), node_.channels);
    const bool is_mish = node_.activation == Activation::kMish;
    (is_winograd_ ? WinogradForward : DirectForward)(
        conv_, input,
        {FloatsOf(weights_.value(Role::kBias)),
         is_mish ? 1 : NegativeSlope(node_.activation)},
        output);
    if (is_mish) ApplyMish(output);
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& any_gradient,
                   const BackwardPass& pass) override {
    const View input(inputs[0]);
    const View gradient(any_gradient);
    if (float* const total = FloatsOf(weights_.gradient(Role::kBias))) {
      std::vector<float> sums(2 * gradient.channels);
      SumMomentsOnCpu<float>(gradient, sums.data());
      AddTo(total, sums.data(), gradient.channels);
    }
    ConvolutionGradients to = {FloatsOf(weights_.gradient(Role::kKernel))};
    Tensors results(1);
    if (pass.for_inputs) {
      results[0] = input.Alike().tensor;
      to.input = View(results[0]);
    }
    (is_winograd_ ? WinogradBackward : DirectBackward)(conv_, input, gradient,
                                                       to);
    return results;
  }

 private:
  const Node node_;
  LayerWeights weights_;
  const Convolution conv_;
  const bool is_winograd_;
};

class Add : public Layer {
 public:
  explicit Add(const Node& node) : slope_(NegativeSlope(node.activation)) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const std::vector<View> views(inputs.begin(), inputs.end());
    const View output = views[0].Alike();
    SumAndLeak(std::vector<Planes<float>>(views.begin(), views.end()), slope_,
               output);
    if (pass.training && slope_ != 1) output_ = output.tensor;
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    if (slope_ == 1) return Tensors(inputs.size(), gradient);
    const View output(std::exchange(output_, {}));
    const View result = output.Alike();
    LeakBackward(output, View(gradient), slope_, result);
    return Tensors(inputs.size(), result.tensor);
  }

 private:
  const float slope_;
  at::Tensor output_;
};

class Join : public Layer {
 public:
  explicit Join(const Node& node) : channels_(node.channels) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const std::vector<View> views(inputs.begin(), inputs.end());
    const View output = views[0].With(views[0].size, channels_);
    Concatenate(std::vector<Planes<float>>(views.begin(), views.end()), output);
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    return SplitLike(inputs, gradient);
  }

 private:
  const int channels_;
};

class Pool : public Layer {
 public:
  explicit Pool(const Node& node) : node_(node) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const View input(inputs[0]);
    const View output = input.With(node_.SizeFor(input.size), input.channels);
    MaxPool({node_.kernel, node_.stride}, input, output);
    if (pass.training) output_ = output.tensor;
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const View input(inputs[0]);
    const View result = input.Alike();
    MaxPoolBackward({node_.kernel, node_.stride}, input,
                    View(std::exchange(output_, {})), View(gradient), result);
    return {result.tensor};
  }

 private:
  const Node node_;
  at::Tensor output_;
};

class Enlarge : public Layer {
 public:
  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const View input(inputs[0]);
    const View output = input.With(
        {2 * input.size.width, 2 * input.size.height}, input.channels);
    Upsample(input, output);
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const View result = View(inputs[0]).Alike();
    UpsampleBackward(View(gradient), result);
    return {result.tensor};
  }
};

}  // namespace

std::unique_ptr<Layer> MakeCpuLayer(const Node& node, LayerWeights weights,
                                    Precision precision) {
  // oneDNN has the bfloat16 instructions, and Winograd's rounding errors would
  // swamp that type's eight bits.
  if (precision != Precision::kFloat32) return nullptr;
  if (node.op == Op::kConv)
    return std::make_unique<Conv>(node, std::move(weights));
  if (node.op == Op::kAdd && node.activation != Activation::kMish)
    return std::make_unique<Add>(node);
  if (node.op == Op::kConcat) return std::make_unique<Join>(node);
  if (node.op == Op::kMaxPool) return std::make_unique<Pool>(node);
  if (node.op == Op::kUpsample) return std::make_unique<Enlarge>();
  return nullptr;
}

}  // namespace ds
