// One pixel of the network's input, from a decoded image: warp, colour and
// normalisation in one pass. It has no branches, so rows of it vectorise.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "formats/dataset/geometry.h"
#include "train/compute/host_device.h"

namespace ds {

// (x, y) becomes (xx * x + xy * y + x0, yx * x + yy * y + y0).
struct Affine {
  float xx = 1, xy = 0, x0 = 0;
  float yx = 0, yy = 1, y0 = 0;

  constexpr float X(float x, float y) const { return xx * x + xy * y + x0; }
  constexpr float Y(float x, float y) const { return yx * x + yy * y + y0; }
};

using Rgb = std::array<float, 3>;

// On values from 0 to 1: first in HSV, then linear.
struct ColorChange {
  float hue_turns = 0;
  float saturation = 1;
  float value = 1;
  std::array<Rgb, 3> matrix = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  float offset = 0;
};

// Rows without gaps, of 8-bit RGB or of 8- or 16-bit grey. Pixels are read as
// four bytes, so three more must follow the last.
struct PixelView {
  const uint8_t* bytes = nullptr;
  Size size;
  int pixel_bytes = 3;
};

// Channel c of the input is its value from 0 to 1, times gain, plus offset[c].
struct Normalizer {
  float gain = 1;
  Rgb offset = {};
  int bgr = 0;
};

DS_HOST_DEVICE inline float Smaller(float a, float b) { return a < b ? a : b; }
DS_HOST_DEVICE inline float Larger(float a, float b) { return a > b ? a : b; }
DS_HOST_DEVICE inline float Clamp(float value, float low, float high) {
  return Smaller(Larger(value, low), high);
}

DS_HOST_DEVICE inline uint32_t LoadPixel(const uint8_t* bytes, int offset) {
#ifdef __CUDA_ARCH__
  bytes += offset;
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16;
#else
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = uint32_t;
  return *reinterpret_cast<const Unaligned*>(bytes + offset);
#endif
}

// The four pixels around a point, and how to blend them.
struct Neighbours {
  uint32_t top_left, top_right, bottom_left, bottom_right;
  float across, down;

  // The channel that `mask` selects after `shift`, from 0 to 1.
  DS_HOST_DEVICE float Blend(int shift, int mask) const {
    const float a = static_cast<int>(top_left >> shift) & mask;
    const float b = static_cast<int>(top_right >> shift) & mask;
    const float c = static_cast<int>(bottom_left >> shift) & mask;
    const float d = static_cast<int>(bottom_right >> shift) & mask;
    const float top = a + (b - a) * across;
    return (top + (c + (d - c) * across - top) * down) * (1.f / mask);
  }
};

DS_HOST_DEVICE inline Neighbours NeighboursAt(const PixelView& image, float x,
                                              float y) {
  const int width = image.size.width;
  const int height = image.size.height;
  x = Clamp(x - 0.5f, 0, width - 1);
  y = Clamp(y - 0.5f, 0, height - 1);
  const int column = x;
  const int row = y;
  const int at = (row * width + column) * image.pixel_bytes;
  const int right = column + 1 < width ? image.pixel_bytes : 0;
  const int below = row + 1 < height ? width * image.pixel_bytes : 0;
  return {LoadPixel(image.bytes, at),
          LoadPixel(image.bytes, at + right),
          LoadPixel(image.bytes, at + below),
          LoadPixel(image.bytes, at + below + right),
          x - column,
          y - row};
}

// A colour's way through HSV.
struct Hsv {
  float sixths, saturation, value;

  DS_HOST_DEVICE Hsv(float r, float g, float b, const ColorChange& change) {
    constexpr float kTiny = 1e-12f;
    const float high = Larger(r, Larger(g, b));
    const float chroma = high - Smaller(r, Smaller(g, b));
    const float rise = high == r ? g - b : high == g ? b - r : r - g;
    const float sector = high == r ? 0.f : high == g ? 2.f : 4.f;
    sixths = sector + rise / (chroma + kTiny) + 6 * change.hue_turns;
    saturation = Smaller(1, chroma / (high + kTiny) * change.saturation);
    value = Smaller(1, high * change.value);
  }

  // The phases of red, green and blue are 5, 3 and 1.
  DS_HOST_DEVICE float Channel(float phase) const {
    const float turned = phase + sixths;
    const float k = turned - 6 * std::floor(turned * (1 / 6.f));
    return value - value * saturation * Clamp(Smaller(k, 4 - k), 0, 1);
  }
};

// Writes the kChannels values of the pixel in column x and row y. `to_image`
// maps the input onto `image`, around which all is black.
template <int kChannels>
DS_HOST_DEVICE void RenderPixel(const PixelView& image, const Affine& to_image,
                                const ColorChange& color,
                                const Normalizer& normalizer, int x, int y,
                                float* out) {
  const float u = to_image.X(x + 0.5f, y + 0.5f);
  const float v = to_image.Y(x + 0.5f, y + 0.5f);
  const float margin = Smaller(Smaller(u, image.size.width - u),
                               Smaller(v, image.size.height - v));
  const float gain = margin > 0 ? normalizer.gain : 0;
  const Neighbours near = NeighboursAt(image, u, v);
  if constexpr (kChannels == 1) {
    const int mask = (1 << 8 * image.pixel_bytes) - 1;
    const float grey = Smaller(1, near.Blend(0, mask) * color.value);
    const Rgb& row = color.matrix[0];
    const float changed = (row[0] + row[1] + row[2]) * grey + color.offset;
    out[0] = Clamp(changed, 0, 1) * gain + normalizer.offset[0];
  } else {
    const Hsv hsv(near.Blend(0, 255), near.Blend(8, 255), near.Blend(16, 255),
                  color);
    const float r = hsv.Channel(5);
    const float g = hsv.Channel(3);
    const float b = hsv.Channel(1);
    const auto mix = [&](const Rgb& row) {
      return Clamp(row[0] * r + row[1] * g + row[2] * b + color.offset, 0, 1);
    };
    const float red = mix(color.matrix[0]);
    const float blue = mix(color.matrix[2]);
    out[0] = (normalizer.bgr ? blue : red) * gain + normalizer.offset[0];
    out[1] = mix(color.matrix[1]) * gain + normalizer.offset[1];
    out[2] = (normalizer.bgr ? red : blue) * gain + normalizer.offset[2];
  }
}

}  // namespace ds
