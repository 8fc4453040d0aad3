#include "train/network/flat_layout.h"

#include <algorithm>

#include "base/status.h"

namespace ds {

FlatLayout::FlatLayout(const Graph& graph, const Freezing& freezing) {
  const std::vector<Parameter> parameters = ParametersOf(graph);
  const auto learns = [&](const Parameter& parameter) {
    const Node& node = graph.nodes[parameter.node];
    const bool is_frozen = (node.op == Op::kConv || freezing.whole_blocks) &&
                           std::ranges::contains(freezing.blocks, node.block);
    return !is_frozen && !parameter.IsStatistic();
  };
  const auto append = [&](const auto& belongs) {
    for (const Parameter& parameter : parameters) {
      if (!belongs(parameter)) continue;
      entries.push_back({parameter, size});
      size += (parameter.size() + kAlignment - 1) / kAlignment * kAlignment;
    }
    return size;
  };
  const auto append_learning = [&](Role role) {
    return append(
        [&](const Parameter& it) { return it.role == role && learns(it); });
  };
  kernels_end = append_learning(Role::kKernel);
  biases_end = append_learning(Role::kBias);
  append_learning(Role::kScale);
  trainable = append_learning(Role::kShift);
  append([&](const Parameter& it) { return !learns(it); });
}

void FlatLayout::Flatten(const Weights& weights, Device device,
                         std::span<float> flat) const {
  for (const auto& [parameter, offset] : entries) {
    if (offset >= std::ssize(flat)) break;
    const Array& array = weights.at(parameter.name);
    DS_CHECK(array.shape == parameter.shape);
    CopyBytes(device, &flat[offset], array.values.data(),
              std::span(array.values).size_bytes());
  }
}

Weights FlatLayout::Unflatten(std::span<const float> values) const {
  Weights weights;
  for (const auto& [parameter, offset] : entries) {
    const std::span part = values.subspan(offset, parameter.size());
    weights[parameter.name] = {parameter.shape, {part.begin(), part.end()}};
  }
  return weights;
}

}  // namespace ds
