// Where a model and the labels disagree, and the model is sure of itself.
#pragma once

#include <span>
#include <vector>

#include "formats/dataset/dataset.h"
#include "train/eval/detection.h"

namespace ds {

struct Suspect {
  enum class Kind { kUnlabelled, kWrongClass, kLoose };

  Kind kind = Kind::kUnlabelled;
  const Sample* sample = nullptr;
  const Object* object = nullptr;  // Null if there is no label.
  Detection detection;             // What the model sees there.
  // From 0 to 1, and comparable between kinds and classes: how sure the model
  // is, for that class, times how far the label is from agreeing.
  float suspicion = 0;
};

// Likeliest first. `detections` are of the dataset's samples and classes.
std::vector<Suspect> FindSuspects(const Dataset& dataset,
                                  std::span<const Detections> detections);

}  // namespace ds
