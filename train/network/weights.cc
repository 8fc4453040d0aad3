#include "train/network/weights.h"

#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/hash.h"
#include "base/random.h"

namespace ds {

std::string WeightName(const Node& node, Role role) {
  constexpr std::array kSuffixes = {"/kernel",      "/bias",
                                    "/gamma",       "/beta",
                                    "/moving_mean", "/moving_variance"};
  return node.name + kSuffixes[std::to_underlying(role)];
}

int64_t Parameter::size() const {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::vector<Parameter> ParametersOf(const Graph& graph) {
  std::vector<Parameter> parameters;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    const auto add = [&](Role role, std::vector<int64_t> shape) {
      parameters.push_back(
          {id, role, WeightName(node, role), std::move(shape)});
    };
    if (node.op == Op::kConv) {
      add(Role::kKernel,
          {node.channels, node.kernel, node.kernel, graph.InputChannels(node)});
      if (node.bias) add(Role::kBias, {node.channels});
    } else if (node.op == Op::kBatchNorm) {
      for (const Role role :
           {Role::kScale, Role::kShift, Role::kMean, Role::kVariance}) {
        add(role, {node.channels});
      }
    }
  }
  return parameters;
}

int64_t CountParameters(const Graph& graph) {
  int64_t count = 0;
  for (const Parameter& parameter : ParametersOf(graph)) {
    count += parameter.size();
  }
  return count;
}

Array Transposed(const Array& kernel, std::array<int, 4> axes) {
  std::array<int64_t, 4> steps = {0, 0, 0, 1};
  for (int i = 3; i > 0; --i) steps[i - 1] = steps[i] * kernel.shape[i];
  Array result;
  for (const int axis : axes) result.shape.push_back(kernel.shape[axis]);
  result.values.reserve(kernel.values.size());
  for (int64_t a = 0; a < result.shape[0]; ++a) {
    for (int64_t b = 0; b < result.shape[1]; ++b) {
      for (int64_t c = 0; c < result.shape[2]; ++c) {
        const int64_t row =
            a * steps[axes[0]] + b * steps[axes[1]] + c * steps[axes[2]];
        for (int64_t d = 0; d < result.shape[3]; ++d) {
          result.values.push_back(kernel.values[row + d * steps[axes[3]]]);
        }
      }
    }
  }
  return result;
}

Weights RandomWeights(const Graph& graph, uint64_t seed) {
  Weights weights;
  for (const auto& parameter : ParametersOf(graph)) {
    const auto& [node, role, name, shape] = parameter;
    const bool is_one = role == Role::kScale || role == Role::kVariance;
    std::vector<float> values(parameter.size(), is_one ? 1 : 0);
    if (role == Role::kKernel) {
      const double fans = (shape[0] + shape[3]) * shape[1] * shape[2];
      const double limit = std::sqrt(6 / fans);
      Random random({seed, HashBytes(name)});
      for (float& value : values) value = random.Uniform(-limit, limit);
    }
    weights[name] = {shape, std::move(values)};
  }
  return weights;
}

}  // namespace ds
