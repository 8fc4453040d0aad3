#include "train/cpu/batch_norm.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "train/compute/simd.h"
#include "train/network/graph.h"

namespace ds {
namespace {

// Pixels in a task. A float holds a sum of so few terms well.
constexpr int64_t kChunk = 256;

int64_t ChunkCount(int64_t pixels) { return (pixels + kChunk - 1) / kChunk; }

template <typename Body>
void ForEachPixel(int64_t pixels, const Body& body) {
  ParallelSimd(ChunkCount(pixels), [&]<int>(int64_t chunk) {
    const int64_t end = std::min(pixels, (chunk + 1) * kChunk);
    for (int64_t pixel = chunk * kChunk; pixel < end; ++pixel) body(pixel);
  });
}

// Two means over all pixels for each channel, whose terms
// add(pixel, first_sums, second_sums) adds.
template <typename Add>
std::array<std::vector<double>, 2> MeansOverPixels(int64_t pixels, int channels,
                                                   const Add& add) {
  std::vector<float> parts(ChunkCount(pixels) * 2 * channels);
  ParallelSimd(ChunkCount(pixels), [&]<int>(int64_t chunk) {
    // Apart from `parts`, where threads would share cache lines.
    std::vector<float> sums(2 * channels);
    const int64_t end = std::min(pixels, (chunk + 1) * kChunk);
    for (int64_t pixel = chunk * kChunk; pixel < end; ++pixel) {
      add(pixel, sums.data(), sums.data() + channels);
    }
    std::ranges::copy(sums, &parts[chunk * 2 * channels]);
  });
  std::array<std::vector<double>, 2> means;
  means.fill(std::vector<double>(channels));
  const double share = 1.0 / pixels;
  for (int64_t part = 0; part < 2 * ChunkCount(pixels); ++part) {
    for (int c = 0; c < channels; ++c) {
      means[part % 2][c] += parts[part * channels + c] * share;
    }
  }
  return means;
}

// Before the activation, channel c is x * gain[c] + offset[c].
struct Affine {
  explicit Affine(const Normalization& how) {
    for (size_t c = 0; c < how.moments.mean.size(); ++c) {
      precision.push_back(
          1 / std::sqrt(how.moments.variance[c] + kBatchNormEpsilon));
      gain.push_back(how.scale[c] * precision[c]);
      offset.push_back(how.shift[c] - how.moments.mean[c] * gain[c]);
    }
  }

  std::vector<float> precision;  // 1 / deviation.
  std::vector<float> gain;
  std::vector<float> offset;
};

}  // namespace

template <typename T>
Moments MomentsOf(Planes<T> input) {
  const int channels = input.channels;
  const auto [means, squares] = MeansOverPixels(
      input.Pixels(), channels, [=](int64_t pixel, float* sum, float* square) {
        const T* const x = input.At(pixel);
#pragma omp simd
        for (int c = 0; c < channels; ++c) {
          sum[c] += Widen(x[c]);
          square[c] += Widen(x[c]) * Widen(x[c]);
        }
      });
  Moments moments;
  for (int c = 0; c < channels; ++c) {
    moments.mean.push_back(means[c]);
    moments.variance.push_back(std::max(squares[c] - means[c] * means[c], 0.0));
  }
  return moments;
}

template <typename T>
void Normalize(const Normalization& how, Planes<T> input, Planes<T> output) {
  const Affine affine(how);
  ForEachPixel(input.Pixels(), [&](int64_t pixel) {
    const float* const gain = affine.gain.data();
    const float* const offset = affine.offset.data();
    const float slope = how.negative_slope;
    const T* const x = input.At(pixel);
    T* const y = output.At(pixel);
#pragma omp simd
    for (int c = 0; c < input.channels; ++c) {
      const float z = Widen(x[c]) * gain[c] + offset[c];
      Narrow(z > 0 ? z : z * slope, y[c]);
    }
  });
}

template <typename T>
void NormalizeBackward(const Normalization& how, Planes<T> input,
                       Planes<T> output_gradient, float* scale_gradient,
                       float* shift_gradient, Planes<T> input_gradient) {
  const int channels = input.channels;
  const Affine affine(how);
  // The gradient before the activation. Computing its input again is cheaper
  // than reading its output.
  const auto inner = [gain = affine.gain.data(), offset = affine.offset.data(),
                      slope = how.negative_slope](T x, T gradient, int c) {
    return Widen(gradient) * (Widen(x) * gain[c] + offset[c] > 0 ? 1 : slope);
  };
  const float* const mean = how.moments.mean.data();

  const auto [means, products] = MeansOverPixels(
      input.Pixels(), channels, [&](int64_t pixel, float* sum, float* product) {
        const T* const x = input.At(pixel);
        const T* const dy = output_gradient.At(pixel);
        const auto inner_at = inner;
        const float* const center = mean;
#pragma omp simd
        for (int c = 0; c < channels; ++c) {
          const float dz = inner_at(x[c], dy[c], c);
          sum[c] += dz;
          product[c] += dz * (Widen(x[c]) - center[c]);
        }
      });

  // Through the batch's moments, x gets x * tilts[c] + lifts[c] more.
  std::vector<float> tilts(channels);
  std::vector<float> lifts(channels);
  for (int c = 0; c < channels; ++c) {
    const float precision = affine.precision[c];
    shift_gradient[c] += means[c] * input.Pixels();
    scale_gradient[c] += products[c] * input.Pixels() * precision;
    if (!how.of_batch) continue;
    tilts[c] = -affine.gain[c] * products[c] * precision * precision;
    lifts[c] = -affine.gain[c] * means[c] - tilts[c] * mean[c];
  }

  ForEachPixel(input.Pixels(), [&](int64_t pixel) {
    const T* const x = input.At(pixel);
    const T* const dy = output_gradient.At(pixel);
    T* const dx = input_gradient.At(pixel);
    const auto inner_at = inner;
    const float* const gain = affine.gain.data();
    const float* const tilt = tilts.data();
    const float* const lift = lifts.data();
#pragma omp simd
    for (int c = 0; c < channels; ++c) {
      Narrow(
          inner_at(x[c], dy[c], c) * gain[c] + Widen(x[c]) * tilt[c] + lift[c],
          dx[c]);
    }
  });
}

template Moments MomentsOf(Planes<float>);
template Moments MomentsOf(Planes<BFloat16>);
template void Normalize(const Normalization&, Planes<float>, Planes<float>);
template void Normalize(const Normalization&, Planes<BFloat16>,
                        Planes<BFloat16>);
template void NormalizeBackward(const Normalization&, Planes<float>,
                                Planes<float>, float*, float*, Planes<float>);
template void NormalizeBackward(const Normalization&, Planes<BFloat16>,
                                Planes<BFloat16>, float*, float*,
                                Planes<BFloat16>);

}  // namespace ds
