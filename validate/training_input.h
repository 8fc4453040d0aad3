// The way from a spec file to what the trainer needs, past dslint's rules.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"

namespace ds {

struct SpecRequest {
  std::string path;
  std::vector<std::string> overrides;  // "a[0].b=VALUE", from --set.
  std::vector<std::string> mounts;     // "HOST=CONTAINER", from --mount.
};

struct TrainingInput {
  Experiment experiment;  // With its paths resolved.
  // The spec after overrides and mends, with absolute paths: it repeats the
  // run from anywhere.
  std::string resolved_spec;
  // Both have the experiment's classes and at least one sample. Every sample
  // has a size and an image; every box lies within it and has an area. Only
  // `validation` keeps objects that are difficult and not to be trained on.
  Dataset training;
  Dataset validation;
  std::vector<int> source_of;  // For each training sample: its DataSource.
};

// Reads and lints a spec and its data. What has one right reading is mended,
// with a notice; that includes holding images out if the spec has no
// validation data. Otherwise all faults are printed, and it fails.
absl::StatusOr<TrainingInput> LoadTrainingInput(const SpecRequest& request);

}  // namespace ds
