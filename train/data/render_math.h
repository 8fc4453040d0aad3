// One pixel of the network's input, from decoded images: mosaic, warp, colour
// and normalisation. The steps have no branches, so rows of each vectorise.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "formats/dataset/geometry.h"
#include "train/compute/host_device.h"
#include "train/compute/numbers.h"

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

// Channel c of the input is its value from 0 to 1, times gain, plus offset[c].
struct Normalizer {
  int channels = 3;
  bool bgr = false;
  float gain = 1;
  Rgb offset = {};
};

// Rows without gaps. Reads may go kPlaneSlack bytes past the last.
struct Plane {
  const uint8_t* bytes = nullptr;
  Size size;
  float scale_x = 1;  // Its samples in a pixel of the image.
  float scale_y = 1;
};

inline constexpr int kPlaneSlack = 16;

// Grey alone; or R, G and B; or Y, Cb and Cr.
struct PixelView {
  std::array<Plane, 3> planes;
  int plane_count = 1;
  bool ycbcr = false;
  bool deep = false;  // 16 bits a sample, not 8.

  constexpr Size size() const { return planes[0].size; }
};

// A rectangle of an input that shows an image, around which all is black.
struct Patch {
  int left = 0, top = 0, right = 0, bottom = 0;
  PixelView image;
  Affine to_image;
  ColorChange color;

  constexpr bool Holds(int x, int y) const {
    return x >= left && x < right && y >= top && y < bottom;
  }

  // Where the centre of a pixel of the input lies on the image.
  constexpr float U(int x, int y) const {
    return to_image.X(x + 0.5f, y + 0.5f);
  }
  constexpr float V(int x, int y) const {
    return to_image.Y(x + 0.5f, y + 0.5f);
  }

  // A centred image's edge often runs through the centres of pixels, and no
  // device's rounding may decide whether those are black.
  static constexpr bool IsWithin(float point, int length) {
    constexpr float kMargin = 1 / 128.f;
    return point > kMargin && point < length - kMargin;
  }
  constexpr bool MeetsColumn(int x, int y) const {
    return IsWithin(U(x, y), image.size().width);
  }
  constexpr bool MeetsRow(int x, int y) const {
    return IsWithin(V(x, y), image.size().height);
  }
  constexpr bool Shows(int x, int y) const {
    return MeetsColumn(x, y) && MeetsRow(x, y);
  }
};

inline constexpr int kMostTiles = 4;

// They cover one input and do not overlap. Those left over are empty.
using Patches = std::array<Patch, kMostTiles>;

DS_HOST_DEVICE inline float Smaller(float a, float b) { return a < b ? a : b; }
DS_HOST_DEVICE inline float Larger(float a, float b) { return a > b ? a : b; }
DS_HOST_DEVICE inline float Clamp(float value, float low, float high) {
  return Smaller(Larger(value, low), high);
}

// Along one axis: the sample before a point, and the weight of the next.
struct Tap {
  int first;
  float weight;

  DS_HOST_DEVICE Tap(float point, int length) {
    const float at = Clamp(point - 0.5f, 0, length - 1);
    first = at;
    weight = at - first;
  }
};

template <typename Sample>
inline constexpr int kBrightest = (1 << 8 * sizeof(Sample)) - 1;

// Between the samples `index` and `index + 1`.
template <typename Sample>
DS_HOST_DEVICE float BlendPair(const uint8_t* bytes, int index, float weight) {
#ifdef __CUDA_ARCH__
  const float left = reinterpret_cast<const Sample*>(bytes)[index];
  const float right = reinterpret_cast<const Sample*>(bytes)[index + 1];
#else
  // A processor gathers nothing smaller than four bytes.
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = int32_t;
  const int offset = index * int{sizeof(Sample)};
  const int32_t pair = *reinterpret_cast<const Unaligned*>(bytes + offset);
  const float left = pair & kBrightest<Sample>;
  const float right = pair >> 8 * sizeof(Sample) & kBrightest<Sample>;
#endif
  return left + (right - left) * weight;
}

// Bilinear, from 0 to 1, at a point in pixels of the image.
template <typename Sample>
DS_HOST_DEVICE float SampleAt(const Plane& plane, float u, float v) {
  const int width = plane.size.width;
  const Tap column(u * plane.scale_x, width);
  const Tap row(v * plane.scale_y, plane.size.height);
  const int at = row.first * width + column.first;
  const int below = row.first + 1 < plane.size.height ? at + width : at;
  const float top = BlendPair<Sample>(plane.bytes, at, column.weight);
  const float bottom = BlendPair<Sample>(plane.bytes, below, column.weight);
  return (top + (bottom - top) * row.weight) * (1.f / kBrightest<Sample>);
}

// As JFIF defines it.
DS_HOST_DEVICE inline Rgb RgbOfYcbcr(const Rgb& ycbcr) {
  const float cb = ycbcr[1] - 128 / 255.f;
  const float cr = ycbcr[2] - 128 / 255.f;
  return {Clamp(ycbcr[0] + 1.402f * cr, 0, 1),
          Clamp(ycbcr[0] - 0.344136f * cb - 0.714136f * cr, 0, 1),
          Clamp(ycbcr[0] + 1.772f * cb, 0, 1)};
}

// The way through HSV and back, with one division. Hues are in sixths of a
// turn, and are kept multiplied by the chroma.
class HsvChange {
 public:
  DS_HOST_DEVICE explicit HsvChange(const ColorChange& change)
      : saturation_(change.saturation), value_(change.value) {
    for (int c = 0; c < 3; ++c) {
      const float shift = 6 * change.hue_turns - 2 * c;
      shifts_[c] = shift - 6 * std::ceil((shift - 1) / 6);
    }
  }

  DS_HOST_DEVICE Rgb operator()(const Rgb& color) const {
    const float r = color[0], g = color[1], b = color[2];
    const float high = Larger(r, Larger(g, b));
    const float chroma = high - Smaller(r, Smaller(g, b));
    const float hue = high == r   ? g - b
                      : high == g ? b - r + 2 * chroma
                                  : r - g + 4 * chroma;
    const float value = Smaller(1, high * value_);
    // The new chroma, as a multiple of the old.
    const float gain = value * saturation_ /
                       Larger(Larger(high, 1e-12f), chroma * saturation_);
    // A channel is full within a sixth of its own hue, and least within a sixth
    // of the opposite one.
    const auto channel = [&](float shift) {
      const float from_opposite =
          std::abs(3 * chroma - std::abs(hue + shift * chroma));
      return value - gain * Clamp(2 * chroma - from_opposite, 0, chroma);
    };
    return {channel(shifts_[0]), channel(shifts_[1]), channel(shifts_[2])};
  }

 private:
  float saturation_;
  float value_;
  Rgb shifts_;  // From each channel's own hue; above -5, and at most 1.
};

DS_HOST_DEVICE inline Rgb Mixed(const ColorChange& change, const Rgb& color) {
  const auto mix = [&](const Rgb& row) {
    return Clamp(row[0] * color[0] + row[1] * color[1] + row[2] * color[2] +
                     change.offset,
                 0, 1);
  };
  return {mix(change.matrix[0]), mix(change.matrix[1]), mix(change.matrix[2])};
}

// What the patch shows at a pixel of the input.
DS_HOST_DEVICE inline Rgb ColorAt(const Patch& patch, int x, int y) {
  if (!patch.Shows(x, y)) return {};
  const PixelView& image = patch.image;
  const auto sample = [&](const Plane& plane) {
    return image.deep ? SampleAt<uint16_t>(plane, patch.U(x, y), patch.V(x, y))
                      : SampleAt<uint8_t>(plane, patch.U(x, y), patch.V(x, y));
  };
  const float first = sample(image.planes[0]);
  Rgb color = {first, first, first};
  if (image.plane_count == 3)
    color = {first, sample(image.planes[1]), sample(image.planes[2])};
  if (image.ycbcr) color = RgbOfYcbcr(color);
  return Mixed(patch.color, HsvChange(patch.color)(color));
}

// For ForEach, over all pixels of a batch.
struct RenderPixel {
  const Patches* inputs;
  Size size;
  Normalizer normalizer;
  Numbers values;

  DS_HOST_DEVICE void operator()(int64_t pixel) const {
    const int row = pixel / size.width;  // Among those of all inputs.
    const int x = pixel - int64_t{row} * size.width;
    const int y = row % size.height;
    Rgb color = {};
    for (const Patch& patch : inputs[row / size.height]) {
      if (patch.Holds(x, y)) color = ColorAt(patch, x, y);
    }
    const auto write = [&](int c, float value) {
      values.Set(pixel * normalizer.channels + c,
                 value * normalizer.gain + normalizer.offset[c]);
    };
    if (normalizer.channels == 1) return write(0, color[0]);
    write(0, normalizer.bgr ? color[2] : color[0]);
    write(1, color[1]);
    write(2, normalizer.bgr ? color[0] : color[2]);
  }
};

}  // namespace ds
