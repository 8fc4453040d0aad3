// A graph, listed for people.
#pragma once

#include <cstdint>
#include <string>

#include "train/network/flat_layout.h"
#include "train/network/graph.h"

namespace ds {

// What Keras calls non-trainable: running statistics, and frozen convolutions.
int64_t CountFixedParameters(const Graph& graph, const Freezing& freezing);

// A line for each node, with its output's shape at `input`, and then the totals
// as TAO prints them.
std::string LayerTable(const Graph& graph, Size input,
                       const Freezing& freezing = {});

}  // namespace ds
