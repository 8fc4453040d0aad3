// Fitting an image, and the boxes on it, to another size.
#pragma once

#include "formats/dataset/geometry.h"

namespace ds {

enum class FitMode {
  kLetterbox,  // Keeps the shape, centred.
  kPad,        // Keeps the shape, top left.
  kStretch,
};

// The source is scaled to `content`, whose top left corner lies at (x, y) on
// `canvas`.
struct Fit {
  Size source;
  Size content;
  Size canvas;
  int x = 0;
  int y = 0;

  bool ChangesNothing() const { return source == content && source == canvas; }

  Box ToCanvas(const Box& box) const;
  Box ToSource(const Box& box) const;
};

Fit FitTo(Size source, Size canvas, FitMode mode);

// Shrinks until no side exceeds `max_side`. Never enlarges or pads.
Fit FitWithin(Size source, int max_side);

}  // namespace ds
