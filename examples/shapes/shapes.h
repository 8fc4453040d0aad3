// A dataset that needs no download: red circles, green squares and blue
// triangles on dull backgrounds, with exact boxes. A detector learns it in a
// minute. An image depends only on the seed, the size and its index.
#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <string>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

struct ShapesOptions {
  Format format = Format::kKitti;  // Laid out as dataset_writer.h says.
  int count = 20;
  Size size = {128, 96};
  int val_percent = 0;  // The last images; with 0 there are no splits.
  int max_shapes = 3;   // Each image has at least one. They never touch.
  uint64_t seed = 0;
  bool png = false;  // In place of JPEG.
  // Plants one fault in each of the first five images, in this order: a typo in
  // a class name, an inverted box, a PNG named .jpg, a wrong size (where the
  // format declares sizes) and a missing image.
  bool faults = false;
};

// The labels that WriteShapes writes, without faults or paths. The classes are
// "circle", "square" and "triangle", and the names "shapes_00000.jpg" and on.
Dataset PlanShapes(const ShapesOptions& options);

// The RGB pixels of a planned sample. Each shape touches all four sides of its
// box.
cv::Mat DrawShapes(const Sample& sample, uint64_t seed = 0);

// Whether an RGB pixel is mostly a shape's: no background is that colourful.
bool IsShapePixel(cv::Vec3b pixel);

absl::Status WriteShapes(const std::string& folder,
                         const ShapesOptions& options = {});

}  // namespace ds
