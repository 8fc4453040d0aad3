// Detections that were made elsewhere, as one text file for each image.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "train/eval/detection.h"

namespace ds {

// For each sample, the rows of STEM.txt in `folder`, or in labels/ there: KITTI
// or YOLO rows that end in a score. No file means no detections. YOLO's ids
// count through the dataset's classes. Every sample must have a size.
absl::StatusOr<std::vector<Detections>> ReadDetections(
    const std::string& folder, const Dataset& dataset);

}  // namespace ds
