// Activations as the CPU kernels see them.
#pragma once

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
  T* At(int64_t pixel) const { return data + pixel * pixel_stride; }
  T* At(int64_t image, int y, int x) const {
    return At((image * size.height + y) * size.width + x);
  }
};

}  // namespace ds
