// DetectNet_v2's candidates, before they are clustered.
#pragma once

#include "train/detectors/detectnet_math.h"
#include "train/eval/detection.h"

namespace ds {

// For one class in one image: lists the cells that are covered well enough.
struct ListCoveredCells {
  Head coverage;
  Head boxes;
  Size input;
  BoxCoding coding;
  const float* thresholds;  // For each class.
  Detection* lists;         // Each has room for all cells.
  int* sizes;

  DS_HOST_DEVICE void operator()(int64_t list) const {
    const int image = list / coverage.channels;
    const int label = list % coverage.channels;
    const Size grid = coverage.grid;
    int size = 0;
    for (int cell = 0; cell < grid.Area(); ++cell) {
      const float score =
          Sigmoid(coverage.values[coverage.Offset(image, cell) + label]);
      if (!(score > thresholds[label])) continue;
      const Box box = Intersection(
          coding.Decode(boxes.values + boxes.Offset(image, cell) + 4 * label,
                        cell % grid.width, cell / grid.width),
          WholeImage(input));
      if (box.Area() > 0)
        lists[list * grid.Area() + size++] = {box, score, label};
    }
    sizes[list] = size;
  }
};

}  // namespace ds
