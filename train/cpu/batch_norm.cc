#include "train/cpu/batch_norm.h"

#include <algorithm>
#include <vector>

#include "train/compute/simd.h"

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

// Two sums over all pixels for each channel, whose terms
// add(pixel, first_sums, second_sums) adds.
template <typename Add>
void SumOverPixels(int64_t pixels, int channels, const Add& add,
                   float* result) {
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
  std::vector<double> totals(2 * channels);
  for (size_t first = 0; first < parts.size(); first += totals.size()) {
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += parts[first + i];
  }
  std::ranges::copy(totals, result);
}

// Calls `use` with a function from a value of channel c to its activation. For
// gradients too, computing that again is cheaper than reading it.
template <typename Use>
void WithActivation(const NormCoefficients& how, const Use& use) {
  how.activation.With([&](auto activation) {
    use([activation, gain = how.gain, offset = how.offset](float x, int c) {
      return activation(x * gain[c] + offset[c]);
    });
  });
}

}  // namespace

template <typename T>
void SumMomentsOnCpu(Planes<T> input, float* sums) {
  const int channels = input.channels;
  const auto add = [=](int64_t pixel, float* sum, float* square) {
    const T* const x = input.At(pixel);
#pragma omp simd
    for (int c = 0; c < channels; ++c) {
      sum[c] += Widen(x[c]);
      square[c] += Widen(x[c]) * Widen(x[c]);
    }
  };
  SumOverPixels(input.Pixels(), channels, add, sums);
}

// In these loops, local copies tell the compiler that no store changes them.
template <typename T>
void NormalizeOnCpu(const NormCoefficients& how, Planes<T> input,
                    Planes<T> output) {
  WithActivation(how, [&](const auto& activation) {
    ForEachPixel(input.Pixels(), [&](int64_t pixel) {
      const auto activate = activation;
      const T* const x = input.At(pixel);
      T* const y = output.At(pixel);
#pragma omp simd
      for (int c = 0; c < input.channels; ++c)
        Narrow(activate(Widen(x[c]), c).value, y[c]);
    });
  });
}

template <typename T>
void SumGradientMomentsOnCpu(const NormCoefficients& how, Planes<T> input,
                             Planes<T> gradient, float* sums) {
  WithActivation(how, [&](const auto& activation) {
    const auto add = [&](int64_t pixel, float* sum, float* product) {
      const auto activate = activation;
      const float* const mean = how.mean;
      const T* const x = input.At(pixel);
      const T* const dy = gradient.At(pixel);
#pragma omp simd
      for (int c = 0; c < input.channels; ++c) {
        const float g = Widen(dy[c]) * activate(Widen(x[c]), c).grad;
        sum[c] += g;
        product[c] += g * (Widen(x[c]) - mean[c]);
      }
    };
    SumOverPixels(input.Pixels(), input.channels, add, sums);
  });
}

template <typename T>
void NormalizeBackwardOnCpu(const NormCoefficients& how, Planes<T> input,
                            Planes<T> gradient, Planes<T> result) {
  WithActivation(how, [&](const auto& activation) {
    ForEachPixel(input.Pixels(), [&](int64_t pixel) {
      const auto activate = activation;
      const float* const gain = how.gain;
      const float* const tilt = how.tilt;
      const float* const lift = how.lift;
      const T* const x = input.At(pixel);
      const T* const dy = gradient.At(pixel);
      T* const dx = result.At(pixel);
#pragma omp simd
      for (int c = 0; c < input.channels; ++c) {
        const float g = Widen(dy[c]) * activate(Widen(x[c]), c).grad;
        Narrow(g * gain[c] + Widen(x[c]) * tilt[c] + lift[c], dx[c]);
      }
    });
  });
}

#define DS_PASSES(T)                                                           \
  template void SumMomentsOnCpu(Planes<T>, float*);                            \
  template void NormalizeOnCpu(const NormCoefficients&, Planes<T>, Planes<T>); \
  template void SumGradientMomentsOnCpu(const NormCoefficients&, Planes<T>,    \
                                        Planes<T>, float*);                    \
  template void NormalizeBackwardOnCpu(const NormCoefficients&, Planes<T>,     \
                                       Planes<T>, Planes<T>)
DS_PASSES(float);
DS_PASSES(BFloat16);

}  // namespace ds
