// DetectNet_v2's network.
#pragma once

#include "formats/spec/experiment.h"
#include "train/network/graph.h"

namespace ds {

// Indices into Graph::outputs. Coverage has one logit for each class; channel
// 4 * class + k of the boxes holds left, top, right and bottom.
enum DetectNetOutput { kCoverageOutput, kBoxOutput };

Graph DetectNetGraph(const Experiment& experiment);

}  // namespace ds
