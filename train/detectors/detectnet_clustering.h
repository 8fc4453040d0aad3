// From DetectNet_v2's many boxes on each object to one.
#pragma once

#include "formats/spec/experiment.h"
#include "train/eval/detection.h"

namespace ds {

// `candidates` are of one class, have an area, and are scored by coverage. The
// result is in no particular order.
Detections Cluster(Detections candidates, const DetectNetClass& settings);

}  // namespace ds
