#pragma once

#include <vector>

#include "formats/dataset/geometry.h"

namespace ds {

struct Detection {
  Box box;
  float score = 0;
  int label = 0;

  bool operator==(const Detection&) const = default;
};

// One image's, best first.
using Detections = std::vector<Detection>;

}  // namespace ds
