// Counts of what a dataset holds, as it is written: nothing is mended first.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/dataset/dataset.h"

namespace ds {

// Ignore regions count as `ignored` and nowhere else. A box whose label is out
// of range counts in `boxes`, but for no class.
struct Counts {
  int64_t images = 0;
  int64_t backgrounds = 0;  // Images without a box.
  int64_t boxes = 0;
  int64_t ignored = 0;
  int64_t difficult = 0;              // Of `boxes`.
  std::vector<int64_t> class_boxes;   // One for each class.
  std::vector<int64_t> class_images;  // Images with a box of that class.
};

struct Statistics {
  // The upper ends of the bins of `box_sides`; the last bin has none.
  static constexpr std::array<int, 7> kSideLimits = {8,   16,  32, 64,
                                                     128, 256, 512};

  Counts total;
  std::map<std::string, Counts> splits;  // Empty if there are none.
  std::map<Size, int64_t> image_sizes;   // Of the images whose size is known.
  // Boxes by the square root of their area in pixels, where that is known.
  std::array<int64_t, kSideLimits.size() + 1> box_sides = {};
};

Statistics Measure(const Dataset& dataset);

}  // namespace ds
