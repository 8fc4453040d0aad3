// `dstrain evaluate`: the scores of a model, or of detections, on labelled
// images.
#pragma once

#include <string>

#include "base/status.h"
#include "formats/open_dataset.h"
#include "validate/training_input.h"

namespace ds {

struct EvaluateOptions {
  // One of these two. The second is a folder, for ReadDetections.
  std::string model_path;
  std::string detections;

  // The images are those of `source` if there is one, and else the spec's.
  SpecRequest spec;
  bool use_training_set = false;
  std::string source;
  SourceOptions source_options;
  // "train", "val", "test" or "all". By default `val`, or else `test`, or else
  // all.
  std::string split;

  std::string framework = "tlt";  // TAO's flag; "tensorrt" is refused.
  std::string device;             // For OpenDevice.
  std::string results_dir;        // Without one, the scores are only printed.
  bool json = false;              // Prints evaluation.json in place of tables.
};

absl::Status RunEvaluate(const EvaluateOptions& options);

}  // namespace ds
