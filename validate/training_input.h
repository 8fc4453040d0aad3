// The way from a spec file to what the trainer needs, past dslint's rules.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/spec/conversion.h"
#include "formats/spec/experiment.h"
#include "formats/spec/inference.h"
#include "validate/gate.h"

namespace ds {

struct SpecRequest {
  std::string path;
  std::vector<std::string> overrides;  // "a[0].b=VALUE", from --set.
  std::vector<std::string> mounts;     // "HOST=CONTAINER", from --mount.
  GateOptions gate;                    // --skip-invalid and --unlabelled.
  // Shortcuts for training specs. They apply before `overrides`.
  std::string weights;        // --weights FILE|hf:NAME|none
  std::optional<Size> size;   // --size
  std::optional<int> epochs;  // --epochs
  // If there are any, `path` is a dataset, and these assignments make the dsnet
  // spec for it. They apply first.
  std::vector<std::string> chosen;
  // That dataset, if it has been read already. Loading moves it out.
  std::shared_ptr<Dataset> opened;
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

// As LoadTrainingInput, for a model that is trained already: `training` is
// empty, and what only training needs, such as its start weights, may be
// absent. `validation` holds the very images that training would validate on.
absl::StatusOr<TrainingInput> LoadEvaluationInput(const SpecRequest& request);

// Reads and lints a training spec, and opens nothing that it names.
absl::StatusOr<Experiment> LoadExperiment(const SpecRequest& request);

// Reads and lints DetectNet_v2's inference spec. For a model from the command
// line, override "inferencer_config.tlt_config.model".
absl::StatusOr<Inference> LoadInference(const SpecRequest& request);

// Whether the file at `path` is for LoadInference.
bool IsInferenceSpec(const std::string& path);

// Reads and lints a conversion spec, and mends it as LoadTrainingInput does.
// The paths of the result are resolved and exist, and its extension is the one
// that the labelled images have, or empty if they have several. The labels are
// left for the caller to open and lint.
absl::StatusOr<Conversion> LoadConversion(const SpecRequest& request);

}  // namespace ds
