#include <ATen/ops/empty.h>

#include <algorithm>
#include <utility>

#include "train/compute/launch.h"
#include "train/cpu/batch_norm.h"
#include "train/network/layer.h"

namespace ds {
namespace {

// The four passes over a layer's values, as ForEach's kernels. Sums are added
// in a fixed order, so that a forward pass is the same each time.
class KernelPasses {
 public:
  explicit KernelPasses(Device device) : device_(device) {}

  PartialSums Moments(const at::Tensor& input) {
    const Rows x = RowsOf(input);
    const PartialSums sums = NewSums(input, PartsToSum(x));
    ForEach(device_, sums.parts * x.Groups(), SumMoments{x, sums});
    return Merged(sums);
  }

  void Normalize(const NormCoefficients& how, const at::Tensor& input,
                 const at::Tensor& output) const {
    const Rows x = RowsOf(input);
    ForEach(device_, int64_t{PartsToMap(x)} * x.Groups(),
            NormalizeRows{how, x, RowsOf(output), PartsToMap(x)});
  }

  PartialSums GradientMoments(const NormCoefficients& how,
                              const at::Tensor& input,
                              const at::Tensor& gradient) {
    const Rows x = RowsOf(input);
    const PartialSums sums = NewSums(input, PartsToSum(x));
    ForEach(device_, sums.parts * x.Groups(),
            SumGradientMoments{how, x, RowsOf(gradient), sums});
    return Merged(sums);
  }

  void Backward(const NormCoefficients& how, const at::Tensor& input,
                const at::Tensor& gradient, const at::Tensor& result) const {
    const Rows x = RowsOf(input);
    ForEach(device_, int64_t{PartsToMap(x)} * x.Groups(),
            NormalizeRowsBackward{how, x, RowsOf(gradient), RowsOf(result),
                                  PartsToMap(x)});
  }

 private:
  // So many parts are few enough for one thread to add.
  static constexpr int kFewParts = 96;

  // A thread reads 16 pixels or more for the 64 bytes that it writes.
  static int PartsToSum(const Rows& rows) {
    return std::clamp(
        rows.pixels / 16, 1,
        std::min(kFewParts * kFewParts, (1 << 17) / rows.Groups()));
  }

  // Four pixels to a thread pay for reading the channels' coefficients.
  static int PartsToMap(const Rows& rows) { return (rows.pixels + 3) / 4; }

  Rows RowsOf(const at::Tensor& tensor) const {
    return {{tensor.data_ptr(), device_.precision},
            static_cast<int>(tensor.numel() / tensor.size(1)),
            static_cast<int>(tensor.size(1)),
            static_cast<int>(tensor.stride(3))};
  }

  PartialSums NewSums(const at::Tensor& input, int parts) {
    scratch_ = at::empty({parts + kFewParts, 2, input.size(1)},
                         input.options().dtype(at::kFloat));
    return {scratch_.data_ptr<float>(), parts, static_cast<int>(input.size(1))};
  }

  PartialSums Merged(const PartialSums& sums) const {
    if (sums.parts <= kFewParts) return sums;
    const PartialSums few = {sums.values + sums.parts * 2 * sums.channels,
                             kFewParts, sums.channels};
    ForEach(device_, kFewParts * 2 * sums.channels, MergeParts{sums, few});
    return few;
  }

  Device device_;
  at::Tensor scratch_;
};

// The same on the loops of train/cpu/.
template <typename T>
class CpuPasses {
 public:
  explicit CpuPasses(Device) {}

  PartialSums Moments(const at::Tensor& input) {
    const PartialSums sums = NewSums(input);
    SumMomentsOnCpu(PlanesOf<T>(input), sums.values);
    return sums;
  }

  void Normalize(const NormCoefficients& how, const at::Tensor& input,
                 const at::Tensor& output) const {
    NormalizeOnCpu(how, PlanesOf<T>(input), PlanesOf<T>(output));
  }

  PartialSums GradientMoments(const NormCoefficients& how,
                              const at::Tensor& input,
                              const at::Tensor& gradient) {
    const PartialSums sums = NewSums(input);
    SumGradientMomentsOnCpu(how, PlanesOf<T>(input), PlanesOf<T>(gradient),
                            sums.values);
    return sums;
  }

  void Backward(const NormCoefficients& how, const at::Tensor& input,
                const at::Tensor& gradient, const at::Tensor& result) const {
    NormalizeBackwardOnCpu(how, PlanesOf<T>(input), PlanesOf<T>(gradient),
                           PlanesOf<T>(result));
  }

 private:
  PartialSums NewSums(const at::Tensor& input) {
    scratch_.resize(2 * input.size(1));
    return {scratch_.data(), 1, static_cast<int>(input.size(1))};
  }

  std::vector<float> scratch_;
};

// Passes last for one call, so that all layers use the same scratch memory.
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
            .mish = node.activation == Activation::kMish,
            .leaky = {NegativeSlope(node.activation)},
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
    Passes passes(device_);
    ForEach(device_, how_.channels,
            SettleChannel{how_, FloatsOf(weights_.value(Role::kScale)),
                          FloatsOf(weights_.value(Role::kShift)),
                          FloatsOf(weights_.value(Role::kMean)),
                          FloatsOf(weights_.value(Role::kVariance)),
                          kBatchNormEpsilon, sums,
                          sums ? passes.Moments(input) : PartialSums(),
                          PixelsOf(input), slice_});
    passes.Normalize(how_, input, output);
    return output;
  }

  at::Tensor Remake(const Tensors& inputs) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    at::Tensor output = EmptyLike(input, how_.channels);
    Passes(device_).Normalize(how_, input, output);
    return output;
  }

  Tensors Backward(const Tensors& inputs, const at::Tensor& any_gradient,
                   bool for_inputs) override {
    const at::Tensor input = ChannelsLast(inputs[0]);
    const at::Tensor gradient = ChannelsLast(any_gradient);
    Passes passes(device_);
    ForEach(device_, how_.channels,
            SettleChannelGradient{
                how_, FloatsOf(weights_.gradient(Role::kScale)),
                FloatsOf(weights_.gradient(Role::kShift)), weights_.sums,
                passes.GradientMoments(how_, input, gradient), PixelsOf(input),
                slice_});
    if (!for_inputs) return Tensors(1);
    at::Tensor result = EmptyLike(input, how_.channels);
    passes.Backward(how_, input, gradient, result);
    return {result};
  }

 private:
  float PixelsOf(const at::Tensor& tensor) const {
    return tensor.size(0) * tensor.size(2) * tensor.size(3);
  }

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
