// What one of YOLO's heads predicts, as Nms takes it.
#pragma once

#include "train/detectors/yolo_math.h"
#include "train/eval/nms_math.h"

namespace ds {

struct YoloBoxes {
  YoloGrid grid;
  Size input;

  DS_HOST_DEVICE int BoxCount() const { return grid.SlotsPerImage(); }

  DS_HOST_DEVICE const float* LogitsOf(int image, int box) const {
    return grid.head.values + grid.head.Offset(image, 0) +
           int64_t{box} * grid.Channels();
  }

  DS_HOST_DEVICE void Score(int image, int box, Ballot& ballot) const {
    const float* const logits = LogitsOf(image, box);
    const float objectness = Sigmoid(logits[kObjectness]);
    if (!ballot.Admits(objectness)) return;
    for (int k = kFirstClass; k < grid.Channels(); ++k)
      ballot.Offer(k - kFirstClass, objectness * Sigmoid(logits[k]));
  }

  DS_HOST_DEVICE Box BoxOf(int image, int box) const {
    return CornersOf(grid.BoxAt(grid.SlotAt(box), LogitsOf(image, box)), input);
  }
};

}  // namespace ds
