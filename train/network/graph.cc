#include "train/network/graph.h"

#include <algorithm>

#include "base/string_map.h"
#include "base/text.h"

namespace ds {
namespace {

// The largest detectors have under 500 layers, windows of 7 and strides of 2.
// Within these limits a kernel's indices fit in an int.
constexpr int kMaxNodes = 10'000;
constexpr int kMaxChannels = 65'536;
constexpr int kMaxKernel = 15;
constexpr int kMaxStride = 4;
constexpr int kMaxFilterValues = 1'000'000;
constexpr int kMaxSide = 16'384;
constexpr int kMaxLayerValues = 2'000'000'000;

bool Within(int64_t value, int low, int high) {
  return value >= low && value <= high;
}

absl::Status CheckLimit(const Node& node, std::string_view what, int64_t value,
                        int limit) {
  if (Within(value, 1, limit)) return absl::OkStatus();
  return BadInput({}, "the layer {}'s {} is {}, outside the limits of 1 to {}",
                  node.name, what, WithCommas(value), WithCommas(limit));
}

// The nodes before it have passed already.
bool FitsItsInputs(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const bool has_window = node.op == Op::kConv || node.op == Op::kMaxPool;
  const bool activates = node.op == Op::kBatchNorm || node.op == Op::kAdd;
  const bool joins = node.op == Op::kAdd || node.op == Op::kConcat;
  if ((!has_window && (node.kernel > 1 || node.stride > 1)) ||
      (!activates && node.activation != Activation::kNone) ||
      (node.op == Op::kInput) != (id == 0) ||
      !Within(std::ssize(node.inputs), id > 0, joins ? kMaxNodes : id > 0)) {
    return false;
  }
  int total = 0;
  for (const NodeId input : node.inputs) {
    if (!Within(input, 0, id - 1)) return false;
    if (node.op == Op::kAdd && graph.nodes[input].channels != node.channels)
      return false;
    total += graph.nodes[input].channels;
  }
  if (node.op == Op::kConv) return node.kernel % 2 == 1;
  if (node.op == Op::kSlice)
    return Within(node.first_channel, 0, total - node.channels);
  return node.op == Op::kInput || node.op == Op::kAdd || total == node.channels;
}

absl::Status CheckNode(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  RETURN_IF_ERROR(CheckLimit(node, "width", node.channels, kMaxChannels));
  RETURN_IF_ERROR(CheckLimit(node, "kernel", node.kernel, kMaxKernel));
  RETURN_IF_ERROR(CheckLimit(node, "stride", node.stride, kMaxStride));
  if (!FitsItsInputs(graph, id)) {
    return BadInput({}, "the layer {} does not fit its inputs", node.name);
  }
  if (node.op != Op::kConv) return absl::OkStatus();
  return CheckLimit(node, "filter size",
                    node.kernel * node.kernel * graph.InputChannels(node),
                    kMaxFilterValues);
}

// Node by node, so that no size grows far past its limit.
absl::Status CheckSizes(const Graph& graph, Size input) {
  std::vector<Size> sizes;
  for (const Node& node : graph.nodes) {
    const Size from = node.inputs.empty() ? input : sizes[node.inputs.front()];
    const int least = node.kernel % 2 == 0 ? 2 : 1;  // What padding leaves.
    if (!Within(from.width, least, kMaxSide) ||
        !Within(from.height, least, kMaxSide) ||
        std::ranges::any_of(node.inputs,
                            [&](NodeId id) { return sizes[id] != from; })) {
      return BadInput({}, "the layer {} cannot take an input of {}", node.name,
                      ToString(input));
    }
    const Size size = sizes.emplace_back(node.SizeFor(from));
    if (const absl::Status status =
            CheckLimit(node, "count of values for one image",
                       size.Area() * node.channels, kMaxLayerValues);
        !status.ok()) {
      return WithHint(status, "use a smaller input size");
    }
  }
  return absl::OkStatus();
}

}  // namespace

Size Node::SizeFor(Size input) const {
  const auto side = [&](int length) {
    if (op == Op::kUpsample) return length * 2;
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
  if (count > kMaxNodes) {
    return BadInput({}, "the graph has {}, over the limit of {}",
                    Counted(count, "layer"), WithCommas(kMaxNodes));
  }
  if (!Within(input.size.width, 1, kMaxSide) ||
      !Within(input.size.height, 1, kMaxSide)) {
    return BadInput({},
                    "an input of {} is outside the limits of 1 to {} a side",
                    ToString(input.size), WithCommas(kMaxSide));
  }
  const auto is_node = [&](NodeId id) { return Within(id, 1, count - 1); };
  if (graph.outputs.empty() || !std::ranges::all_of(graph.outputs, is_node) ||
      graph.nodes[0].channels != input.channels) {
    return BadInput({}, "the graph does not lead from its input to outputs");
  }
  StringSet names;  // By which weights and widths are found.
  for (NodeId id = 0; id < count; ++id) {
    RETURN_IF_ERROR(CheckNode(graph, id));
    const Node& node = graph.nodes[id];
    const bool is_found_by_name =
        id == 0 || node.op == Op::kConv || node.op == Op::kBatchNorm;
    if (is_found_by_name && !names.insert(node.name).second) {
      return BadInput({}, "two layers are named {}", node.name);
    }
  }
  return CheckSizes(graph, input.size);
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
