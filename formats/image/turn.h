// EXIF's orientations, as what must be done to a stored image to show it.
#pragma once

#include <utility>

#include "formats/dataset/geometry.h"

namespace ds {

// First the flips, then the transposition.
struct Turn {
  bool flips_x = false;
  bool flips_y = false;
  bool transposes = false;

  static Turn Of(int orientation) {
    const auto among = [&](int a, int b, int c, int d) {
      return orientation == a || orientation == b || orientation == c ||
             orientation == d;
    };
    return {among(2, 3, 7, 8), among(3, 4, 6, 7), among(5, 6, 7, 8)};
  }

  // A stored size from an upright one, or the reverse.
  Size Apply(Size size) const {
    return transposes ? Size{size.height, size.width} : size;
  }

  // From pixels of the stored image to those of the upright one.
  Box Apply(Box box, Size stored) const {
    const auto flip = [](float& low, float& high, int side) {
      low = side - std::exchange(high, side - low);
    };
    if (flips_x) flip(box.x_min, box.x_max, stored.width);
    if (flips_y) flip(box.y_min, box.y_max, stored.height);
    return transposes ? Box{box.y_min, box.x_min, box.y_max, box.x_max} : box;
  }
};

}  // namespace ds
