#include "train/pretrained/stem.h"

#include <cmath>

namespace ds {
namespace {

// How much of channel `have` of `to` makes up channel `want` of `from`.
double ShareOf(const Normalization& from, int want, const Normalization& to,
               int have) {
  constexpr std::array kLuma = {0.299, 0.587, 0.114};
  if (to.channels == 1) return 1;
  const int color = to.bgr ? 2 - have : have;
  if (from.channels == 1) return kLuma[color];
  return color == (from.bgr ? 2 - want : want);
}

// Null unless the array is there and has a value for each filter.
Array* PerFilter(Weights& weights, const Node& node, Role role,
                 int64_t filters) {
  const auto found = weights.find(WeightName(node, role));
  return found != weights.end() && found->second.shape == std::vector{filters}
             ? &found->second
             : nullptr;
}

// Returns what each filter gave for an input that is now all zeros.
std::vector<double> RefitKernel(const Normalization& from,
                                const Normalization& to, Array& kernel) {
  const int64_t taps = kernel.shape[1] * kernel.shape[2];
  std::vector<double> constants(kernel.shape[0]);
  std::vector<float> values(kernel.shape[0] * taps * to.channels);
  for (int64_t tap = 0; tap < kernel.shape[0] * taps; ++tap) {
    for (int want = 0; want < from.channels; ++want) {
      const double slope =
          kernel.values[tap * from.channels + want] * from.gain[want];
      for (int have = 0; have < to.channels; ++have) {
        const double part = slope * ShareOf(from, want, to, have);
        values[tap * to.channels + have] += part / to.gain[have];
        constants[tap / taps] += part * (to.mean[have] - from.mean[want]);
      }
    }
  }
  kernel.shape[3] = to.channels;
  kernel.values = std::move(values);
  return constants;
}

}  // namespace

Normalization NormalizationOf(const InputConfig& input) {
  const double white = (1 << input.bit_depth) - 1;
  Normalization result = {input.channels, input.bgr};
  for (int c = 0; c < 3; ++c) {
    result.mean[c] = input.mean[std::min(c, input.channels - 1)] / white;
    result.gain[c] = input.scale * white;
  }
  return result;
}

void RefitStem(const Graph& graph, const Normalization& from,
               const Normalization& to, Weights& weights) {
  if (graph.nodes.size() < 3) return;
  const Node& conv = graph.nodes[1];
  const Node& norm = graph.nodes[2];
  const auto found = weights.find(WeightName(conv, Role::kKernel));
  if (from == to || found == weights.end()) return;
  Array& kernel = found->second;
  if (kernel.shape.size() != 4 || kernel.shape[3] != from.channels) return;
  const std::vector<double> constants = RefitKernel(from, to, kernel);

  const int64_t filters = kernel.shape[0];
  Array* bias = PerFilter(weights, conv, Role::kBias, filters);
  Array* scale = PerFilter(weights, norm, Role::kScale, filters);
  Array* mean = PerFilter(weights, norm, Role::kMean, filters);
  Array* variance = PerFilter(weights, norm, Role::kVariance, filters);
  if (scale == nullptr || mean == nullptr || variance == nullptr) {
    for (int i = 0; bias != nullptr && i < filters; ++i) {
      bias->values[i] += constants[i];
    }
    return;
  }
  // Inputs 60 times as large leave weights so small that Adam's first steps
  // would wipe them out. They keep their size, and batch norm takes the rest.
  const double growth = to.gain[0] / from.gain[0];
  for (float& value : kernel.values) value *= growth;
  for (int i = 0; i < filters; ++i) {
    if (bias != nullptr) bias->values[i] *= growth;
    mean->values[i] = (mean->values[i] - constants[i]) * growth;
    variance->values[i] *= growth * growth;
  }
  RefitEpsilon(kBatchNormEpsilon * growth * growth, *variance, *scale);
}

void RefitEpsilon(double epsilon, const Array& variance, Array& scale) {
  for (size_t i = 0; i < scale.values.size(); ++i) {
    scale.values[i] *= std::sqrt((variance.values[i] + kBatchNormEpsilon) /
                                 (variance.values[i] + epsilon));
  }
}

}  // namespace ds
