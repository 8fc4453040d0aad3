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

struct PredictOptions {
  int max_batch = 8;  // On a card.
  // An image that cannot be decoded is named, and has no detections.
  bool skip_unreadable = false;
  // False where CheckDecoder has passed already, as it has in training.
  bool checks_decoder = true;
  // If set, gets the loss, with its terms weighted as the spec has them.
  double* mean_loss = nullptr;
};

// For each sample, in pixels of its upright image and clipped to it. An image
// is fitted to the input by LoadFitted. Every sample must have a size. Only two
// batches of pixels are held at a time.
absl::StatusOr<std::vector<Detections>> Predict(
    const Model& model, const Dataset& dataset, Device device,
    const PredictOptions& options = {});

}  // namespace ds
