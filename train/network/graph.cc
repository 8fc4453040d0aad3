#include "train/network/graph.h"

#include <algorithm>

namespace ds {
namespace {

constexpr int kMaxNodes = 10'000;
constexpr int kMaxChannels = 65'536;
constexpr int kMaxKernel = 31;
constexpr int kMaxSide = 16'384;

bool Within(int value, int low, int high) {
  return value >= low && value <= high;
}

bool FitsItsInputs(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const bool has_window = node.op == Op::kConv || node.op == Op::kMaxPool;
  const bool joins = node.op == Op::kAdd || node.op == Op::kConcat;
  if (!Within(node.channels, 1, kMaxChannels) ||
      !Within(node.kernel, 1, has_window ? kMaxKernel : 1) ||
      !Within(node.stride, 1, has_window ? 4 : 1) ||
      (node.op == Op::kInput) != (id == 0) ||
      !Within(node.inputs.size(), id > 0, joins ? kMaxNodes : id > 0)) {
    return false;
  }
  int total = 0;
  for (const NodeId input : node.inputs) {
    if (!Within(input, 0, id - 1)) return false;
    if (node.op == Op::kAdd && graph.nodes[input].channels != node.channels)
      return false;
    total += graph.nodes[input].channels;
  }
  if (node.op == Op::kConv)
    return node.kernel % 2 == 1 && node.activation == Activation::kNone;
  if (node.op == Op::kSlice)
    return Within(node.first_channel, 0, total - node.channels);
  return node.op == Op::kInput || node.op == Op::kAdd || total == node.channels;
}

}  // namespace

Size Node::SizeFor(Size input) const {
  const auto side = [&](int length) {
    if (op == Op::kUpsample) return std::min(length, kMaxSide) * 2;
    const int padding = (kernel - 1) / 2;
    return (length + 2 * padding - kernel) / stride + 1;
  };
  return {side(input.width), side(input.height)};
}

std::vector<Size> Graph::SizesFor(Size input) const {
  std::vector<Size> sizes;
  sizes.reserve(nodes.size());
  for (const Node& node : nodes) {
    sizes.push_back(
        node.SizeFor(node.inputs.empty() ? input : sizes[node.inputs.front()]));
  }
  return sizes;
}

absl::Status CheckGraph(const Graph& graph, const InputConfig& input) {
  const int count = graph.nodes.size();
  const auto is_node = [&](NodeId id) { return Within(id, 1, count - 1); };
  if (!Within(count, 2, kMaxNodes) ||
      graph.nodes[0].channels != input.channels || graph.outputs.empty() ||
      !std::ranges::all_of(graph.outputs, is_node)) {
    return BadInput(
        {}, "the graph must have 2 to {} layers, from its input to its outputs",
        kMaxNodes);
  }
  for (NodeId id = 0; id < count; ++id) {
    if (FitsItsInputs(graph, id)) continue;
    return BadInput({}, "the layer {} does not fit its inputs",
                    graph.nodes[id].name);
  }
  const std::vector<Size> sizes = graph.SizesFor(input.size);
  for (NodeId id = 0; id < count; ++id) {
    const std::vector<NodeId>& inputs = graph.nodes[id].inputs;
    const auto is_alike = [&](NodeId it) {
      return sizes[it] == sizes[inputs.front()];
    };
    if (Within(sizes[id].width, 1, kMaxSide) &&
        Within(sizes[id].height, 1, kMaxSide) &&
        std::ranges::all_of(inputs, is_alike)) {
      continue;
    }
    return BadInput({}, "the layer {} cannot take an input of {}",
                    graph.nodes[id].name, ToString(input.size));
  }
  return absl::OkStatus();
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
