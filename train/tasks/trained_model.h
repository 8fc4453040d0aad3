// A model as `evaluate` and `inference` use it.
#pragma once

#include <span>
#include <string>

#include "base/status.h"
#include "formats/spec/experiment.h"
#include "formats/spec/inference.h"
#include "train/network/model.h"
#include "validate/training_input.h"

namespace ds {

// As in TAO, a spec chooses how raw predictions become detections: its NMS or
// clustering takes the place of the model's. Its detector and classes must be
// the model's.
absl::StatusOr<Model> OpenModelWith(const std::string& path,
                                    const Experiment& experiment,
                                    const std::string& spec_path);

// The same with the spec at `spec.path`, or as it is if there is none.
absl::StatusOr<Model> OpenModelWith(const std::string& path,
                                    const SpecRequest& spec);

// The same for DetectNet_v2's inference spec, which sets the input's size too.
// A model that TAO trained needs the experiment_spec.txt of its results folder.
absl::StatusOr<Model> OpenModelWith(const std::string& path,
                                    const Inference& inference,
                                    const std::string& spec_path);

}  // namespace ds
