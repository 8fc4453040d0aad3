// Batch norm with its activation, for a channel and for a few values.
//
// A slice of one or two images is no sample of the data: normalised by its own
// moments, a network learns to rely on what inference cannot give it. So such a
// slice is normalised by moments that are pooled with those of the slices
// before it, and so are the two moments of the gradient through which a batch's
// images act on each other.
//
// A slice is part of its own pool, so each layer takes that share off what sets
// an image apart from the others, and layer after layer little of it is left.
// Inference keeps it all, and so finds the running variances too small. The
// pool must therefore be as slow as the weights allow.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "train/compute/activation_math.h"
#include "train/network/rows.h"

namespace ds {

// Means over recent slices. x is the input, and g the gradient before the
// activation. All zero until the first slice.
struct PooledMoments {
  float mean;      // Of x.
  float square;    // Of x times x.
  float gradient;  // Of g.
  float product;   // Of g times the normalised x.
};

// What a step has learnt of a channel. It is summed over ranks.
struct ChannelSums {
  // The whole batch's mean and mean square, of x less the running mean.
  float drift;
  float spread;
  PooledMoments pooled;
};

// How the values of a layer are treated. Each array has one float a channel.
struct NormCoefficients {
  int channels;
  AnyActivation activation;
  float* mean;
  float* precision;  // 1 / deviation.
  // Before the activation, x becomes x * gain + offset.
  float* gain;
  float* offset;
  // The gradient of x is g * gain + x * tilt + lift.
  float* tilt;
  float* lift;
};

// What a slice is to its batch.
struct SliceWeights {
  float share = 1;    // Of the batch's images.
  float pooling = 1;  // Of the pooled moments; at 1 this is plain batch norm.
  const float* pace = nullptr;  // A factor on any other `pooling`.

  DS_HOST_DEVICE float Pool(float& pooled, float mine) const {
    const float weight = pace == nullptr ? pooling : pooling * *pace;
    pooled = pooling == 1 ? mine : pooled + weight * (mine - pooled);
    return pooled;
  }
};

// For each channel: from the sums of x and its square to gain and offset.
struct SettleChannel {
  NormCoefficients how;
  const float* scale;
  const float* shift;
  const float* running_mean;
  const float* running_variance;
  float epsilon;
  ChannelSums* sums;  // If null, the running statistics serve.
  float pixels;
  SliceWeights slice;

  DS_HOST_DEVICE void operator()(int64_t c, float sum = 0,
                                 float square = 0) const {
    float mean = running_mean[c];
    float variance = running_variance[c];
    if (sums != nullptr) {
      const float my_mean = sum / pixels;
      const float my_square = square / pixels;
      const float drift = my_mean - mean;
      sums[c].drift += slice.share * drift;
      sums[c].spread +=
          slice.share * (my_square - my_mean * my_mean + drift * drift);
      PooledMoments& pooled = sums[c].pooled;
      const SliceWeights weights = pooled.square == 0 ? SliceWeights() : slice;
      mean = weights.Pool(pooled.mean, my_mean);
      variance = weights.Pool(pooled.square, my_square) - mean * mean;
    }
    const float precision =
        1 / std::sqrt((variance < 0 ? 0 : variance) + epsilon);
    how.mean[c] = mean;
    how.precision[c] = precision;
    how.gain[c] = scale[c] * precision;
    how.offset[c] = shift[c] - mean * scale[c] * precision;
  }
};

// For each channel: from the sums of g and of g times x less its mean, to the
// weights' gradients, tilt and lift.
struct SettleChannelGradient {
  NormCoefficients how;
  float* scale_gradient;
  float* shift_gradient;
  ChannelSums* sums;  // If null, the moments were constants.
  float pixels;
  SliceWeights slice;

  DS_HOST_DEVICE void operator()(int64_t c, float gradient,
                                 float centred) const {
    const float product = centred * how.precision[c];
    shift_gradient[c] += gradient;
    scale_gradient[c] += product;
    if (sums == nullptr) return;  // Tilt and lift stay zero.
    PooledMoments& pooled = sums[c].pooled;
    how.tilt[c] = -how.gain[c] * how.precision[c] *
                  slice.Pool(pooled.product, product / pixels);
    how.lift[c] =
        -how.gain[c] * slice.Pool(pooled.gradient, gradient / pixels) -
        how.tilt[c] * how.mean[c];
  }
};

// The rest is for cards. The CPU has train/cpu/batch_norm.h.
//
// The sums go from the last pixel to the first, and the maps the other way, so
// that each pass starts on what the one before has left in the card's cache.

template <typename Rows>
struct SumMoments {
  static constexpr int kLanes = Rows::kLanes;
  using Pair = std::array<typename Rows::Lanes, 2>;

  int pixels;
  Rows input;

  DS_HOST_DEVICE Pair operator()(int first, int strand, int strands) const {
    typename Rows::Lanes sum = {};
    typename Rows::Lanes square = {};
    DS_UNROLL(4)
    for (int pixel = pixels - 1 - strand; pixel >= 0; pixel -= strands) {
      const auto x = input.Load(pixel, first);
      for (int k = 0; k < kLanes; ++k) {
        sum[k] += x[k];
        square[k] += x[k] * x[k];
      }
    }
    return {sum, square};
  }
};

template <typename Rows>
struct NormalizeRows {
  NormCoefficients how;
  Rows result;
  Rows input;

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    auto x = input.Load(pixel, first);
    const auto gain = Rows::Lanes::At(how.gain + first);
    const auto offset = Rows::Lanes::At(how.offset + first);
    how.activation.With([&](auto activate) {
      for (int k = 0; k < Rows::kLanes; ++k)
        x[k] = activate(x[k] * gain[k] + offset[k]).value;
    });
    result.Store(pixel, first, x);
  }
};

template <typename Rows>
struct SumGradientMoments {
  static constexpr int kLanes = Rows::kLanes;
  using Pair = std::array<typename Rows::Lanes, 2>;

  int pixels;
  NormCoefficients how;
  Rows input;
  Rows gradient;

  DS_HOST_DEVICE Pair operator()(int first, int strand, int strands) const {
    const auto gain = Rows::Lanes::At(how.gain + first);
    const auto offset = Rows::Lanes::At(how.offset + first);
    typename Rows::Lanes sum = {};
    typename Rows::Lanes product = {};
    how.activation.With([&](auto activate) {
      for (int pixel = pixels - 1 - strand; pixel >= 0; pixel -= strands) {
        const auto x = input.Load(pixel, first);
        const auto dy = gradient.Load(pixel, first);
        for (int k = 0; k < kLanes; ++k) {
          const float g = dy[k] * activate(x[k] * gain[k] + offset[k]).grad;
          sum[k] += g;
          product[k] += g * x[k];
        }
      }
    });
    for (int k = 0; k < kLanes; ++k) product[k] -= sum[k] * how.mean[first + k];
    return {sum, product};
  }
};

template <typename Rows>
struct NormalizeRowsBackward {
  NormCoefficients how;
  Rows result;
  Rows input;
  Rows gradient;

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    const auto x = input.Load(pixel, first);
    auto dx = gradient.Load(pixel, first);
    const auto gain = Rows::Lanes::At(how.gain + first);
    const auto offset = Rows::Lanes::At(how.offset + first);
    const auto tilt = Rows::Lanes::At(how.tilt + first);
    const auto lift = Rows::Lanes::At(how.lift + first);
    how.activation.With([&](auto activate) {
      for (int k = 0; k < Rows::kLanes; ++k) {
        dx[k] = dx[k] * activate(x[k] * gain[k] + offset[k]).grad * gain[k] +
                x[k] * tilt[k] + lift[k];
      }
    });
    result.Store(pixel, first, dx);
  }
};

}  // namespace ds
