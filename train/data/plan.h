// What one input image is to show. A plan moves the boxes and touches no pixel.
#pragma once

#include <vector>

#include "formats/dataset/geometry.h"
#include "train/data/render_math.h"
#include "train/detectors/loss_input.h"

namespace ds {

Affine Scaling(float x, float y);
Affine Shifting(float x, float y);
Affine Rotating(float radians);

// Takes `from` onto `to`.
Affine Mapping(const Box& from, const Box& to);

// First `inner`, then `outer`.
Affine operator*(const Affine& outer, const Affine& inner);

Affine Inverse(const Affine& map);

// Around all four corners.
Box MapBox(const Affine& map, const Box& box);

// A rectangle of the input that shows one sample.
struct Tile {
  int sample = 0;
  Box area;         // In whole pixels.
  Affine to_input;  // From the pixels of the sample's upright image.
  ColorChange color;
};

struct Plan {
  std::vector<Tile> tiles;  // They cover the input, and do not overlap.
  std::vector<Target> targets;
};

}  // namespace ds
