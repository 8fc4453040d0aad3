// `dstrain prune`: a smaller model, to be trained again.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "train/network/prune.h"
#include "validate/training_input.h"

namespace ds {

struct PruneOptions {
  std::string model_path;
  SpecRequest spec;         // Needed only for a model that TAO trained.
  std::string output_path;  // Gets .safetensors if it has no model's extension.
  PruneRules rules;
  // The share of the parameters to keep at most, in place of the threshold.
  std::optional<double> keep;
  bool verbose = false;     // Prints the layers.
  std::string results_dir;  // For status.json.
};

absl::Status RunPrune(const PruneOptions& options);

}  // namespace ds
