#include "train/network/graph.h"

#include <algorithm>

#include "base/status.h"

namespace ds {

std::vector<Size> Graph::SizesFor(Size input) const {
  std::vector<Size> sizes;
  sizes.reserve(nodes.size());
  for (const Node& node : nodes) {
    const auto side = [&](int length) {
      if (node.op == Op::kUpsample) return length * 2;
      const int padding = (node.kernel - 1) / 2;
      return (length + 2 * padding - node.kernel) / node.stride + 1;
    };
    const Size from = node.inputs.empty() ? input : sizes[node.inputs.front()];
    sizes.push_back({side(from.width), side(from.height)});
  }
  return sizes;
}

GraphBuilder::GraphBuilder(int input_channels) {
  Append({.op = Op::kInput, .name = "input", .channels = input_channels});
}

NodeId GraphBuilder::Conv(std::string name, NodeId input, int channels,
                          int kernel, int stride, bool bias) {
  return Append({.op = Op::kConv,
                 .name = std::move(name),
                 .inputs = {input},
                 .channels = channels,
                 .kernel = kernel,
                 .stride = stride,
                 .bias = bias});
}

NodeId GraphBuilder::BatchNorm(std::string name, NodeId input,
                               Activation activation) {
  return Append({.op = Op::kBatchNorm,
                 .name = std::move(name),
                 .inputs = {input},
                 .activation = activation});
}

NodeId GraphBuilder::Add(std::string name, std::vector<NodeId> inputs,
                         Activation activation) {
  return Append({.op = Op::kAdd,
                 .name = std::move(name),
                 .inputs = std::move(inputs),
                 .activation = activation});
}

NodeId GraphBuilder::Concat(std::vector<NodeId> inputs) {
  int channels = 0;
  for (const NodeId input : inputs) channels += ChannelsOf(input);
  return Append(
      {.op = Op::kConcat, .inputs = std::move(inputs), .channels = channels});
}

NodeId GraphBuilder::Slice(NodeId input, int first_channel, int channels) {
  return Append({.op = Op::kSlice,
                 .inputs = {input},
                 .channels = channels,
                 .first_channel = first_channel});
}

NodeId GraphBuilder::MaxPool(NodeId input, int kernel, int stride) {
  return Append({.op = Op::kMaxPool,
                 .inputs = {input},
                 .kernel = kernel,
                 .stride = stride});
}

NodeId GraphBuilder::Upsample(NodeId input) {
  return Append({.op = Op::kUpsample, .inputs = {input}});
}

NodeId GraphBuilder::Unit(const std::string& name, NodeId input, int channels,
                          int kernel, int stride, Activation activation) {
  return BatchNorm(name + "_bn", Conv(name, input, channels, kernel, stride),
                   activation);
}

NodeId GraphBuilder::Find(std::string_view name) const {
  const auto found = std::ranges::find(graph_.nodes, name, &Node::name);
  DS_CHECK(found != graph_.nodes.end());
  return found - graph_.nodes.begin();
}

Graph GraphBuilder::Finish(std::vector<NodeId> outputs) && {
  graph_.outputs = std::move(outputs);
  return std::move(graph_);
}

NodeId GraphBuilder::Append(Node node) {
  const NodeId id = graph_.nodes.size();
  if (node.name.empty()) node.name = fmt::format("node_{}", id);
  if (node.channels == 0) node.channels = graph_.InputChannels(node);
  node.block = block_;
  graph_.nodes.push_back(std::move(node));
  return id;
}

}  // namespace ds
