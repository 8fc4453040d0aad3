// Any file of weights, told apart by its content.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "formats/spec/experiment.h"
#include "train/network/model.h"

namespace ds {

struct WeightFile {
  enum class Kind { kOurs, kKeras, kTimm };

  Kind kind = Kind::kOurs;
  std::string path;  // As the user gave it.
  Model model;       // Only ours has more than weights.

  bool Has(const std::string& name) const {
    return model.weights.contains(name);
  }

  // If the weights are a ResNet's.
  std::optional<int> ResNetDepth() const;

  // `backbone` with the shortcuts, biases and batch norms that the weights were
  // trained with, without which they would be worth little.
  BackboneConfig Adapt(BackboneConfig backbone) const;

  // The kind of backbone that the weights hold, if it is one that is built,
  // with features at strides 8, 16 and 32.
  std::optional<BackboneConfig> OwnBackbone() const;

  // The graph of a whole detector, whose weights are exactly the file's. For
  // Keras it is the experiment's, at the file's depth and widths.
  absl::StatusOr<Graph> GraphFor(Experiment experiment) const;
};

// Every weight of the result is finite. Files that cannot be used (encrypted,
// pickled, exported) are refused by name, with the route that works.
absl::StatusOr<WeightFile> ReadWeightFile(const std::string& path);

}  // namespace ds
