// The model that a new run starts from.
#pragma once

#include "base/status.h"
#include "formats/spec/experiment.h"
#include "train/network/model.h"

namespace ds {

// For every StartConfig but kResume. The path may also be hf:OWNER/NAME, which
// is downloaded once. Classes, input and detector are the experiment's; the
// graph may differ from NewModel's, but never in its outputs. Prints how much
// of the backbone it loaded, and fails if that is little.
absl::StatusOr<Model> StartingModel(const Experiment& experiment);

}  // namespace ds
