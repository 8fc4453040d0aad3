#include "train/data/plan.h"

#include <algorithm>
#include <cmath>

namespace ds {

Affine Scaling(float x, float y) { return {.xx = x, .yy = y}; }

Affine Shifting(float x, float y) { return {.x0 = x, .y0 = y}; }

Affine Rotating(float radians) {
  const float cos = std::cos(radians);
  const float sin = std::sin(radians);
  return {.xx = cos, .xy = -sin, .yx = sin, .yy = cos};
}

Affine Mapping(const Box& from, const Box& to) {
  return Shifting(to.x_min, to.y_min) *
         Scaling(to.Width() / from.Width(), to.Height() / from.Height()) *
         Shifting(-from.x_min, -from.y_min);
}

Affine operator*(const Affine& outer, const Affine& inner) {
  return {outer.xx * inner.xx + outer.xy * inner.yx,
          outer.xx * inner.xy + outer.xy * inner.yy,
          outer.X(inner.x0, inner.y0),
          outer.yx * inner.xx + outer.yy * inner.yx,
          outer.yx * inner.xy + outer.yy * inner.yy,
          outer.Y(inner.x0, inner.y0)};
}

Affine Inverse(const Affine& map) {
  const float determinant = map.xx * map.yy - map.xy * map.yx;
  const Affine linear = {.xx = map.yy / determinant,
                         .xy = -map.xy / determinant,
                         .yx = -map.yx / determinant,
                         .yy = map.xx / determinant};
  return linear * Shifting(-map.x0, -map.y0);
}

Box MapBox(const Affine& map, const Box& box) {
  const auto [left, top, right, bottom] = box;
  const auto [x_min, x_max] =
      std::minmax({map.X(left, top), map.X(right, top), map.X(left, bottom),
                   map.X(right, bottom)});
  const auto [y_min, y_max] =
      std::minmax({map.Y(left, top), map.Y(right, top), map.Y(left, bottom),
                   map.Y(right, bottom)});
  return {x_min, y_min, x_max, y_max};
}

}  // namespace ds
