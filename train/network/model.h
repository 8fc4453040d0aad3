// All that is needed to detect objects: no spec has to lie beside it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/status.h"
#include "formats/spec/experiment.h"
#include "train/network/graph.h"
#include "train/network/weights.h"

namespace ds {

struct Model {
  std::vector<std::string> classes;
  InputConfig input;
  decltype(Experiment::detector) detector;
  Graph graph;
  Weights weights;  // Exactly ParametersOf(graph).
};

}  // namespace ds
