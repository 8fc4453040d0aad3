// dstrain train: from a spec or a dataset to a model.
#pragma once

#include <climits>
#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"
#include "formats/open_dataset.h"
#include "train/ranks/team.h"
#include "validate/training_input.h"

namespace ds {

struct TrainOptions {
  SpecRequest spec;
  // These two are for a dataset in place of the spec.
  SourceOptions source;
  std::string model;  // "n", "s", "m" or empty.
  TeamOptions team;
  std::string results;  // Empty for runs/NAME.
  std::string device;
  std::string model_name;  // TAO's name for a copy of the model.
  std::optional<int64_t> max_steps;
  std::optional<double> time_limit_s;
  int max_slice = INT_MAX;
  bool lists_batches = false;
  bool verbose = false;
};

absl::Status RunTrain(const TrainOptions& options);

}  // namespace ds
