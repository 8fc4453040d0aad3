// Whole trained detectors, from any file that holds one.
#pragma once

#include <string>

#include "base/status.h"
#include "formats/spec/experiment.h"
#include "train/network/model.h"

namespace ds {

// A model file of ours, for which `experiment` may be null and changes nothing,
// or the Keras file of a detector that TAO 5 trained and perhaps pruned, which
// takes all but its widths and weights from `experiment`. Encrypted files,
// engines and ONNX files are refused by name.
absl::StatusOr<Model> OpenModel(const std::string& path,
                                const Experiment* experiment);

}  // namespace ds
