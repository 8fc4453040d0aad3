#pragma once

#include "formats/spec/experiment.h"
#include "formats/spec/spec.h"

namespace ds {

// Adds what is particular to dsnet's dialect to an experiment that has what all
// dialects share.
void LowerDsnet(const Field& root, Experiment& experiment);

}  // namespace ds
