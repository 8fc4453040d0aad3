// A model's detections on a dataset: the one path of validation, `evaluate`
// and `inference`.
#pragma once

#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "train/compute/device.h"
#include "train/eval/detection.h"
#include "train/network/model.h"

namespace ds {

// For each sample, in pixels of its upright image and clipped to it. An image
// is fitted to the input by FitTo and ResizeImage, on black. Every sample must
// have a size. Only a few batches of pixels are held at a time.
absl::StatusOr<std::vector<Detections>> Predict(const Model& model,
                                                const Dataset& dataset,
                                                Device device);

}  // namespace ds
