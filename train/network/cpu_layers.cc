#include <utility>

#include "train/cpu/batch_norm.h"
#include "train/cpu/convolution.h"
#include "train/cpu/pointwise.h"
#include "train/network/layer.h"

namespace ds {
namespace {

// A tensor as the kernels take it, which lives as long as this does.
template <typename T>
struct View : Planes<T> {
  explicit View(const at::Tensor& any) : tensor(ChannelsLast(any)) {
    static_cast<Planes<T>&>(*this) = PlanesOf<T>(tensor);
  }

  // New memory for as many images.
  View With(Size new_size, int new_channels) const {
    return View(
        at::empty({this->count, new_channels, new_size.height, new_size.width},
                  tensor.options(), at::MemoryFormat::ChannelsLast));
  }
  View Alike() const { return With(this->size, this->channels); }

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
    const View<float> input(inputs[0]);
    const View<float> output =
        input.With(node_.SizeFor(input.size), node_.channels);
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
    const View<float> input(inputs[0]);
    const View<float> gradient(any_gradient);
    if (float* const total = FloatsOf(weights_.gradient(Role::kBias))) {
      std::vector<float> sums(2 * gradient.channels);
      SumMomentsOnCpu<float>(gradient, sums.data());
      AddTo(total, sums.data(), gradient.channels);
    }
    ConvolutionGradients to = {FloatsOf(weights_.gradient(Role::kKernel))};
    Tensors results(1);
    if (pass.for_inputs) {
      results[0] = input.Alike().tensor;
      to.input = View<float>(results[0]);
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

template <typename T>
class Add : public Layer {
 public:
  explicit Add(const Node& node) : slope_(NegativeSlope(node.activation)) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const std::vector<View<T>> views(inputs.begin(), inputs.end());
    const View<T> output = views[0].Alike();
    SumAndLeak<T>(std::vector<Planes<T>>(views.begin(), views.end()), slope_,
                  output);
    if (pass.training && slope_ != 1) output_ = output.tensor;
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    if (slope_ == 1) return Tensors(inputs.size(), gradient);
    const View<T> output(std::exchange(output_, {}));
    const View<T> result = output.Alike();
    LeakBackward<T>(output, View<T>(gradient), slope_, result);
    return Tensors(inputs.size(), result.tensor);
  }

 private:
  const float slope_;
  at::Tensor output_;
};

template <typename T>
class Join : public Layer {
 public:
  explicit Join(const Node& node) : channels_(node.channels) {}

  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const std::vector<View<T>> views(inputs.begin(), inputs.end());
    const View<T> output = views[0].With(views[0].size, channels_);
    Concatenate<T>(std::vector<Planes<T>>(views.begin(), views.end()), output);
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    return SplitLike(inputs, gradient);
  }

 private:
  const int channels_;
};

template <typename T>
class Pool : public Layer {
 public:
  explicit Pool(const Node& node) : node_(node) {}

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const View<T> input(inputs[0]);
    const View<T> output =
        input.With(node_.SizeFor(input.size), input.channels);
    MaxPool<T>({node_.kernel, node_.stride}, input, output);
    if (pass.training) output_ = output.tensor;
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const View<T> input(inputs[0]);
    const View<T> result = input.Alike();
    MaxPoolBackward<T>({node_.kernel, node_.stride}, input,
                       View<T>(std::exchange(output_, {})), View<T>(gradient),
                       result);
    return {result.tensor};
  }

 private:
  const Node node_;
  at::Tensor output_;
};

template <typename T>
class Enlarge : public Layer {
 public:
  at::Tensor Forward(const Tensors& inputs, const Pass&) override {
    const View<T> input(inputs[0]);
    const View<T> output = input.With(
        {2 * input.size.width, 2 * input.size.height}, input.channels);
    Upsample<T>(input, output);
    return output.tensor;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& gradient,
                   const BackwardPass&) override {
    const View<T> result = View<T>(inputs[0]).Alike();
    UpsampleBackward<T>(View<T>(gradient), result);
    return {result.tensor};
  }
};

template <typename T>
std::unique_ptr<Layer> MakeWithoutWeights(const Node& node) {
  if (node.op == Op::kAdd && node.activation != Activation::kMish)
    return std::make_unique<Add<T>>(node);
  if (node.op == Op::kConcat) return std::make_unique<Join<T>>(node);
  if (node.op == Op::kMaxPool) return std::make_unique<Pool<T>>(node);
  if (node.op == Op::kUpsample) return std::make_unique<Enlarge<T>>();
  return nullptr;
}

}  // namespace

std::unique_ptr<Layer> MakeCpuLayer(const Node& node, LayerWeights weights,
                                    Precision precision) {
  // For convolutions oneDNN has the bfloat16 instructions, and Winograd's
  // rounding errors would swamp that type's eight bits.
  if (precision != Precision::kFloat32)
    return MakeWithoutWeights<BFloat16>(node);
  if (node.op == Op::kConv)
    return std::make_unique<Conv>(node, std::move(weights));
  return MakeWithoutWeights<float>(node);
}

}  // namespace ds
