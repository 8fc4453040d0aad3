// Activations as the CPU kernels see them.
#pragma once

#include <bit>
#include <cstdint>

#include "formats/dataset/geometry.h"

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

// The upper half of a float. Unlike Torch's type, loops over it vectorise.
struct BFloat16 {
  uint16_t bits;
};

inline float Widen(float value) { return value; }
inline float Widen(BFloat16 value) {
  return std::bit_cast<float>(uint32_t{value.bits} << 16);
}

inline void Narrow(float value, float& to) { to = value; }
inline void Narrow(float value, BFloat16& to) {
  const auto bits = std::bit_cast<uint32_t>(value);
  to.bits = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;  // To nearest, or even.
}

}  // namespace ds
