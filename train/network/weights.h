// A graph's weights, by name, on the host.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "train/network/graph.h"

namespace ds {

enum class Role { kKernel, kBias, kScale, kShift, kMean, kVariance };

// "<node>/kernel", with Keras's names for the roles.
std::string WeightName(const Node& node, Role role);

struct Parameter {
  NodeId node = 0;
  Role role = Role::kKernel;
  std::string name;
  std::vector<int64_t> shape;  // A kernel's is out, height, width, in.

  int64_t size() const;
  bool IsStatistic() const { return role >= Role::kMean; }
};

// In the order of the nodes.
std::vector<Parameter> ParametersOf(const Graph& graph);

// As Keras counts them: batch norm's running statistics too.
int64_t CountParameters(const Graph& graph);

struct Array {
  std::vector<int64_t> shape;
  std::vector<float> values;  // Row-major.

  bool operator==(const Array&) const = default;
};

// Axis i of the result is axes[i] of `kernel`, which has four.
Array Transposed(const Array& kernel, std::array<int, 4> axes);

using Weights = std::map<std::string, Array>;

// Glorot-uniform kernels, zero biases and neutral batch norms.
Weights RandomWeights(const Graph& graph, uint64_t seed);

}  // namespace ds
