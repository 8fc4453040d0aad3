#include <utility>

#include "train/cpu/batch_norm.h"
#include "train/network/row_launch.h"

namespace ds {
namespace {

// The four passes over a layer's values, as a card's kernels.
struct KernelPasses {
  static void Settle(Device device, const SettleChannel& settle,
                     const at::Tensor& input) {
    WithRows(
        [&]<typename Rows>(Rows x) {
          SumChannels(device, PixelsOf(input), input.size(1),
                      SumMoments<Rows>{PixelsOf(input), x}, settle);
        },
        input);
  }

  static void Normalize(const NormCoefficients& how, const at::Tensor& input,
                        const at::Tensor& output) {
    FillRows<NormalizeRows>(how, output, input);
  }

  static void Settle(Device device, const SettleChannelGradient& settle,
                     const at::Tensor& input, const at::Tensor& gradient) {
    WithRows(
        [&]<typename Rows>(Rows x, Rows dy) {
          SumChannels(
              device, PixelsOf(input), input.size(1),
              SumGradientMoments<Rows>{PixelsOf(input), settle.how, x, dy},
              settle);
        },
        input, gradient);
  }

  static void Backward(const NormCoefficients& how, const at::Tensor& input,
                       const at::Tensor& gradient, const at::Tensor& result) {
    FillRows<NormalizeRowsBackward>(how, result, input, gradient);
  }
};

// The same on the loops of train/cpu/.
template <typename T>
struct CpuPasses {
  static void Settle(Device, const SettleChannel& settle,
                     const at::Tensor& input) {
    std::vector<float> sums(2 * input.size(1));
    SumMomentsOnCpu(PlanesOf<T>(input), sums.data());
    SettleEach(settle, sums);
  }

  static void Normalize(const NormCoefficients& how, const at::Tensor& input,
                        const at::Tensor& output) {
    NormalizeOnCpu(how, PlanesOf<T>(input), PlanesOf<T>(output));
  }

  static void Settle(Device, const SettleChannelGradient& settle,
                     const at::Tensor& input, const at::Tensor& gradient) {
    std::vector<float> sums(2 * input.size(1));
    SumGradientMomentsOnCpu(settle.how, PlanesOf<T>(input),
                            PlanesOf<T>(gradient), sums.data());
    SettleEach(settle, sums);
  }

  static void Backward(const NormCoefficients& how, const at::Tensor& input,
                       const at::Tensor& gradient, const at::Tensor& result) {
    NormalizeBackwardOnCpu(how, PlanesOf<T>(input), PlanesOf<T>(gradient),
                           PlanesOf<T>(result));
  }

  static void SettleEach(const auto& settle, const std::vector<float>& sums) {
    const int channels = settle.how.channels;
    for (int c = 0; c < channels; ++c) settle(c, sums[c], sums[channels + c]);
  }
};

template <typename Passes>
class BatchNorm : public Layer {
 public:
  BatchNorm(const Node& node, LayerWeights weights, Device device)
      : device_(device),
        weights_(std::move(weights)),
        coefficients_(device, 6 * node.channels) {
    const auto row = [&](int k) {
      return coefficients_.data() + k * node.channels;
    };
    how_ = {.channels = node.channels,
            .activation = AnyActivationOf(node.activation),
            .mean = row(0),
            .precision = row(1),
            .gain = row(2),
            .offset = row(3),
            .tilt = row(4),
            .lift = row(5)};
  }

  at::Tensor Forward(const Tensors& inputs, const Pass& pass) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    at::Tensor output = EmptyLike(input, how_.channels);
    ChannelSums* const sums = pass.training ? weights_.sums : nullptr;
    slice_ = pass.slice;
    const SettleChannel settle = {how_,
                                  FloatsOf(weights_.value(Role::kScale)),
                                  FloatsOf(weights_.value(Role::kShift)),
                                  FloatsOf(weights_.value(Role::kMean)),
                                  FloatsOf(weights_.value(Role::kVariance)),
                                  kBatchNormEpsilon,
                                  sums,
                                  1.f * PixelsOf(input),
                                  slice_};
    sums ? Passes::Settle(device_, settle, input)
         : ForEach(device_, how_.channels, settle);
    Passes::Normalize(how_, input, output);
    return output;
  }

  at::Tensor Remake(const Tensors& inputs) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    at::Tensor output = EmptyLike(input, how_.channels);
    Passes::Normalize(how_, input, output);
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& any_gradient,
                   const BackwardPass& pass) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    const at::Tensor gradient = ChannelsLast(any_gradient);
    Passes::Settle(
        device_,
        SettleChannelGradient{how_, FloatsOf(weights_.gradient(Role::kScale)),
                              FloatsOf(weights_.gradient(Role::kShift)),
                              weights_.sums, 1.f * PixelsOf(input), slice_},
        input, gradient);
    if (!pass.for_inputs) return Tensors(1);
    at::Tensor result = EmptyLike(input, how_.channels);
    Passes::Backward(how_, input, gradient, result);
    return {result};
  }

 private:
  Device device_;
  LayerWeights weights_;
  Buffer<float> coefficients_;
  NormCoefficients how_;
  SliceWeights slice_;
};

}  // namespace

std::unique_ptr<Layer> MakeBatchNormLayer(const Node& node,
                                          const LayerWeights& weights,
                                          Device device) {
  if (!HasCpuLayers(device))
    return std::make_unique<BatchNorm<KernelPasses>>(node, weights, device);
  if (device.precision == Precision::kFloat32)
    return std::make_unique<BatchNorm<CpuPasses<float>>>(node, weights, device);
  return std::make_unique<BatchNorm<CpuPasses<BFloat16>>>(node, weights,
                                                          device);
}

}  // namespace ds
