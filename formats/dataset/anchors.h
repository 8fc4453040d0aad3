// Anchor shapes for a YOLO head, by k-means over the shapes of the boxes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/dataset/fit.h"

namespace ds {

// The shapes of the boxes once their images are fitted to `input`. Ignore
// regions, boxes with no area and samples with no size are left out.
std::vector<Shape> ShapesAtInput(const Dataset& dataset, Size input,
                                 FitMode mode);

struct ClusterOptions {
  int count = 9;
  int max_steps = 10000;
  uint64_t seed = 0;
};

// Each shape belongs to the anchor of highest IoU, and each anchor is the
// median of its shapes, as in TAO. The best of several seeded starts, smallest
// area first; fewer than `count` if there are fewer distinct shapes. A seeded
// sample of 20,000 shapes stands for more.
std::vector<Shape> ClusterAnchors(std::span<const Shape> shapes,
                                  const ClusterOptions& options = {});

// Of each shape's IoU with its best anchor.
struct AnchorFit {
  double mean_iou = 0;
  double share_covered = 0;  // With an IoU of 0.5 or more.
};

AnchorFit MeasureAnchors(std::span<const Shape> shapes,
                         std::span<const Shape> anchors);

}  // namespace ds
