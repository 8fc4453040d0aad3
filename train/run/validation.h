// Scores a model during training, with the images shared out among the ranks.
#pragma once

#include <vector>

#include "train/compute/device.h"
#include "train/eval/evaluator.h"
#include "train/network/model.h"
#include "train/ranks/ranks.h"
#include "validate/training_input.h"

namespace ds {

struct Validation {
  std::vector<Detections> detections;  // For each validation image.
  double loss = 0;
  Scores scores;
};

// All ranks call it, and each gets the whole result.
absl::StatusOr<Validation> Validate(const Model& model,
                                    const TrainingInput& input, Device device,
                                    const Ranks& ranks);

}  // namespace ds
