#pragma once

#include "formats/spec/experiment.h"
#include "train/network/graph.h"

namespace ds {

// Its outputs are the heads of strides 8, 16 and 32, each with four edges and
// then the classes.
Graph DsnetGraph(const Experiment& experiment);

}  // namespace ds
