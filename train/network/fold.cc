#include "train/network/fold.h"

#include <cmath>
#include <span>
#include <utility>

namespace ds {
namespace {

std::vector<int> CountReaders(const Graph& graph) {
  std::vector<int> readers(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const NodeId input : node.inputs) ++readers[input];
  }
  for (const NodeId output : graph.outputs) ++readers[output];
  return readers;
}

void FoldWeights(const Node& norm, Node& conv, Weights& weights) {
  const auto take = [&](Role role) {
    return std::move(weights.extract(WeightName(norm, role)).mapped().values);
  };
  const std::vector<float> scale = take(Role::kScale);
  const std::vector<float> shift = take(Role::kShift);
  const std::vector<float> mean = take(Role::kMean);
  const std::vector<float> variance = take(Role::kVariance);
  const std::span<float> kernel =
      weights.at(WeightName(conv, Role::kKernel)).values;
  Array& bias = weights[WeightName(conv, Role::kBias)];
  if (!std::exchange(conv.bias, true))
    bias = {{conv.channels}, std::vector<float>(conv.channels)};
  const size_t size = kernel.size() / conv.channels;
  for (int c = 0; c < conv.channels; ++c) {
    const float gain = scale[c] / std::sqrt(variance[c] + kBatchNormEpsilon);
    for (float& value : kernel.subspan(c * size, size)) value *= gain;
    bias.values[c] = (bias.values[c] - mean[c]) * gain + shift[c];
  }
}

}  // namespace

Model FoldBatchNorms(Model model) {
  const std::vector<int> readers = CountReaders(model.graph);
  std::vector<Node> nodes;
  std::vector<NodeId> new_ids;
  for (Node& node : model.graph.nodes) {
    const bool is_pointwise =
        (node.op == Op::kBatchNorm || node.op == Op::kAdd) &&
        node.inputs.size() == 1;
    const bool is_only_reader = is_pointwise && readers[node.inputs[0]] == 1;
    for (NodeId& input : node.inputs) input = new_ids[input];
    Node* const conv = is_only_reader ? &nodes[node.inputs[0]] : nullptr;
    if (conv && conv->op == Op::kConv &&
        conv->activation == Activation::kNone) {
      if (node.op == Op::kBatchNorm) FoldWeights(node, *conv, model.weights);
      conv->activation = node.activation;
      new_ids.push_back(node.inputs[0]);
    } else {
      new_ids.push_back(nodes.size());
      nodes.push_back(std::move(node));
    }
  }
  model.graph.nodes = std::move(nodes);
  for (NodeId& output : model.graph.outputs) output = new_ids[output];
  return model;
}

}  // namespace ds
