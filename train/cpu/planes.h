// Activations as the CPU kernels see them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "formats/dataset/geometry.h"
#include "train/compute/numbers.h"

namespace ds {

// [image][row][column][channel]. It may be some of a wider array's channels.
template <typename T>
struct Planes {
  T* data = nullptr;
  int count = 0;
  Size size;
  int channels = 0;
  int64_t pixel_stride = 0;

  int64_t Pixels() const { return count * size.Area(); }
  bool Has(int y, int x) const {
    return y >= 0 && y < size.height && x >= 0 && x < size.width;
  }
  T* At(int64_t pixel) const { return data + pixel * pixel_stride; }
  T* At(int64_t image, int y, int x) const {
    return At((image * size.height + y) * size.width + x);
  }

  // At most `most` of the channels, from `first` on.
  Planes Channels(int first, int most) const {
    return {data + first, count, size, std::min(most, channels - first),
            pixel_stride};
  }
};

// A leaky ReLU, of a float or of a vector.
template <typename V>
V Leak(V value, float negative_slope) {
  return value > 0 ? value : value * negative_slope;
}

inline void AddTo(float* to, const float* from, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) to[i] += from[i];
}

}  // namespace ds
