// Sizes and boxes. A box is continuous: the top left pixel covers [0, 1)^2, and
// the whole image is {0, 0, width, height}.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ds {

struct Size {
  int width = 0;
  int height = 0;

  constexpr int64_t Area() const { return int64_t{width} * height; }
  auto operator<=>(const Size&) const = default;
};

// "640x480", and back. Both sides must be positive.
std::string ToString(Size size);
std::optional<Size> ParseSize(std::string_view text);

struct Box {
  float x_min = 0;
  float y_min = 0;
  float x_max = 0;
  float y_max = 0;

  constexpr float Width() const { return x_max - x_min; }
  constexpr float Height() const { return y_max - y_min; }

  // 0 for an empty or inverted box.
  constexpr float Area() const {
    return std::max(Width(), 0.f) * std::max(Height(), 0.f);
  }

  bool operator==(const Box&) const = default;
};

constexpr Box WholeImage(Size size) {
  return {0, 0, static_cast<float>(size.width),
          static_cast<float>(size.height)};
}

// Has no area if the two do not overlap.
constexpr Box Intersection(const Box& a, const Box& b) {
  return {std::max(a.x_min, b.x_min), std::max(a.y_min, b.y_min),
          std::min(a.x_max, b.x_max), std::min(a.y_max, b.y_max)};
}

constexpr float Iou(const Box& a, const Box& b) {
  const float shared = Intersection(a, b).Area();
  return shared > 0 ? shared / (a.Area() + b.Area() - shared) : 0;
}

// The size of a box or an anchor, in pixels.
struct Shape {
  float width = 0;
  float height = 0;

  bool operator==(const Shape&) const = default;
};

// The IoU of two shapes with their centres aligned.
constexpr float Iou(Shape a, Shape b) {
  return Iou(Box{0, 0, a.width, a.height}, Box{0, 0, b.width, b.height});
}

}  // namespace ds
