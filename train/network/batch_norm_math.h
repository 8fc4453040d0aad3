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
#include "train/compute/numbers.h"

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
  bool mish;
  LeakyRelu leaky;  // Otherwise.
  float* mean;
  float* precision;  // 1 / deviation.
  // Before the activation, x becomes x * gain + offset.
  float* gain;
  float* offset;
  // The gradient of x is g * gain + x * tilt + lift.
  float* tilt;
  float* lift;
};

// Two sums over pixels for each channel, in parts: [part][2][channel].
struct PartialSums {
  float* values;
  int parts;
  int channels;

  // Of every `stride`th part. `index` is below twice the channels.
  DS_HOST_DEVICE float Total(int index, int first = 0, int stride = 1) const {
    float total = 0;
    for (int part = first; part < parts; part += stride)
      total += values[part * 2 * channels + index];
    return total;
  }
};

// For each element of `to`, which has fewer parts.
struct MergeParts {
  PartialSums from;
  PartialSums to;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const int width = 2 * to.channels;
    to.values[i] = from.Total(i % width, i / width, to.parts);
  }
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
  PartialSums parts;
  float pixels;
  SliceWeights slice;

  DS_HOST_DEVICE void operator()(int64_t c) const {
    float mean = running_mean[c];
    float variance = running_variance[c];
    if (sums != nullptr) {
      const float my_mean = parts.Total(c) / pixels;
      const float my_square = parts.Total(how.channels + c) / pixels;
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
  PartialSums parts;
  float pixels;
  SliceWeights slice;

  DS_HOST_DEVICE void operator()(int64_t c) const {
    const float gradient = parts.Total(c);
    const float product = parts.Total(how.channels + c) * how.precision[c];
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

// The rest is for cards, where a thread takes eight neighbouring channels so
// that it reads 16 bytes at a time. The CPU has train/cpu/batch_norm.h.
inline constexpr int kChannelGroup = 8;
using ChannelGroup = std::array<float, kChannelGroup>;

// [pixel][channel]. It may be some of a wider array's channels.
struct Rows {
  Numbers numbers;
  int pixels;
  int channels;
  int stride;

  template <typename T>
  struct alignas(16) [[gnu::may_alias]] Pack {
    T values[kChannelGroup];
  };

  DS_HOST_DEVICE int Groups() const {
    return (channels + kChannelGroup - 1) / kChannelGroup;
  }

  DS_HOST_DEVICE bool IsPacked() const {
    return (channels | stride) % kChannelGroup == 0 &&
           reinterpret_cast<uintptr_t>(numbers.data) % 16 == 0;
  }

  // Lane k of the group that starts at `first`. Past the end, lanes repeat the
  // last channel.
  DS_HOST_DEVICE int Channel(int first, int k) const {
    return first + k < channels ? first + k : channels - 1;
  }

  DS_HOST_DEVICE ChannelGroup Load(int64_t pixel, int first) const {
    return WithType(numbers.precision, numbers.data, [&]<typename T>(T* data) {
      const T* const row = data + pixel * stride;
      ChannelGroup group;
      if (IsPacked()) {
        const Pack<T> pack = *reinterpret_cast<const Pack<T>*>(row + first);
        for (int k = 0; k < kChannelGroup; ++k)
          group[k] = Widen(pack.values[k]);
      } else {
        for (int k = 0; k < kChannelGroup; ++k)
          group[k] = Widen(row[Channel(first, k)]);
      }
      return group;
    });
  }

  DS_HOST_DEVICE void Store(int64_t pixel, int first,
                            const ChannelGroup& group) const {
    WithType(numbers.precision, numbers.data, [&]<typename T>(T* data) {
      T* const row = data + pixel * stride;
      Pack<T> pack;
      for (int k = 0; k < kChannelGroup; ++k) Narrow(group[k], pack.values[k]);
      if (IsPacked()) {
        *reinterpret_cast<Pack<T>*>(row + first) = pack;
      } else {
        for (int k = 0; k < kChannelGroup; ++k)
          row[Channel(first, k)] = pack.values[k];
      }
    });
  }
};

// Thread i takes a group of channels in every `parts`th pixel, so that
// neighbouring threads read neighbouring memory.
struct Strand {
  DS_HOST_DEVICE Strand(const Rows& rows, int i)
      : part(i / rows.Groups()), first(i % rows.Groups() * kChannelGroup) {}

  // A copy that stays in registers.
  DS_HOST_DEVICE ChannelGroup Of(const Rows& rows, const float* values) const {
    ChannelGroup group;
    for (int k = 0; k < kChannelGroup; ++k)
      group[k] = values[rows.Channel(first, k)];
    return group;
  }

  DS_HOST_DEVICE void Write(const Rows& rows, const PartialSums& to, int which,
                            const ChannelGroup& sums) const {
    float* const row = to.values + (2 * part + which) * to.channels;
    for (int k = 0; k < kChannelGroup; ++k)
      row[rows.Channel(first, k)] = sums[k];
  }

  int part;
  int first;
};

// These four have a thread for each part and group.
struct SumMoments {
  Rows input;
  PartialSums sums;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const Strand strand(input, i);
    ChannelGroup sum = {};
    ChannelGroup square = {};
    for (int pixel = strand.part; pixel < input.pixels; pixel += sums.parts) {
      const ChannelGroup x = input.Load(pixel, strand.first);
      for (int k = 0; k < kChannelGroup; ++k) {
        sum[k] += x[k];
        square[k] += x[k] * x[k];
      }
    }
    strand.Write(input, sums, 0, sum);
    strand.Write(input, sums, 1, square);
  }
};

// A strand's way to the activation and through it.
struct StrandActivation {
  DS_HOST_DEVICE StrandActivation(const NormCoefficients& how, const Rows& rows,
                                  const Strand& strand)
      : mish(how.mish),
        leaky(how.leaky),
        gain(strand.Of(rows, how.gain)),
        offset(strand.Of(rows, how.offset)) {}

  DS_HOST_DEVICE ValueAndGrad<float> At(const ChannelGroup& x, int k) const {
    const float z = x[k] * gain[k] + offset[k];
    return mish ? Mish()(z) : leaky(z);
  }

  bool mish;
  LeakyRelu leaky;
  ChannelGroup gain;
  ChannelGroup offset;
};

struct NormalizeRows {
  NormCoefficients how;
  Rows input;
  Rows output;
  int parts;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const Strand strand(input, i);
    const StrandActivation activation(how, input, strand);
    for (int pixel = strand.part; pixel < input.pixels; pixel += parts) {
      ChannelGroup x = input.Load(pixel, strand.first);
      for (int k = 0; k < kChannelGroup; ++k) x[k] = activation.At(x, k).value;
      output.Store(pixel, strand.first, x);
    }
  }
};

struct SumGradientMoments {
  NormCoefficients how;
  Rows input;
  Rows gradient;
  PartialSums sums;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const Strand strand(input, i);
    const StrandActivation activation(how, input, strand);
    const ChannelGroup mean = strand.Of(input, how.mean);
    ChannelGroup sum = {};
    ChannelGroup product = {};
    for (int pixel = strand.part; pixel < input.pixels; pixel += sums.parts) {
      const ChannelGroup x = input.Load(pixel, strand.first);
      const ChannelGroup dy = gradient.Load(pixel, strand.first);
      for (int k = 0; k < kChannelGroup; ++k) {
        const float g = dy[k] * activation.At(x, k).grad;
        sum[k] += g;
        product[k] += g * (x[k] - mean[k]);
      }
    }
    strand.Write(input, sums, 0, sum);
    strand.Write(input, sums, 1, product);
  }
};

struct NormalizeRowsBackward {
  NormCoefficients how;
  Rows input;
  Rows gradient;
  Rows result;
  int parts;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const Strand strand(input, i);
    const StrandActivation activation(how, input, strand);
    const ChannelGroup tilt = strand.Of(input, how.tilt);
    const ChannelGroup lift = strand.Of(input, how.lift);
    for (int pixel = strand.part; pixel < input.pixels; pixel += parts) {
      const ChannelGroup x = input.Load(pixel, strand.first);
      ChannelGroup dx = gradient.Load(pixel, strand.first);
      for (int k = 0; k < kChannelGroup; ++k) {
        dx[k] = dx[k] * activation.At(x, k).grad * activation.gain[k] +
                x[k] * tilt[k] + lift[k];
      }
      result.Store(pixel, strand.first, dx);
    }
  }
};

}  // namespace ds
