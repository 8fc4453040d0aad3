// Non-maximum suppression.
#pragma once

#include "train/eval/detection.h"

namespace ds {

// Goes through the candidates best first, and keeps one unless its IoU with a
// kept one of its class is above `iou`. Ends when `top_k` are kept. Of equal
// scores the earlier candidate comes first; scores that are NaN are dropped.
Detections SuppressOverlaps(const Detections& candidates, float iou, int top_k);

}  // namespace ds
