#include "train/network/layer_table.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/text.h"

namespace ds {
namespace {

std::string KindOf(const Node& node) {
  constexpr std::array kOps = {"input",  "conv",  "batch norm", "add",
                               "concat", "slice", "max pool",   "upsample"};
  constexpr std::array kActivations = {"", ", relu", ", leaky", ", mish"};
  std::string kind = kOps[std::to_underlying(node.op)];
  if (node.op == Op::kConv || node.op == Op::kMaxPool) {
    kind += fmt::format(" {0}x{0}", node.kernel);
  }
  if (node.stride > 1) kind += fmt::format(" /{}", node.stride);
  return kind + kActivations[std::to_underlying(node.activation)];
}

}  // namespace

int64_t CountFixedParameters(const Graph& graph, const Freezing& freezing) {
  const FlatLayout layout(graph, freezing);
  int64_t count = 0;
  for (const auto& [parameter, offset] : layout.entries) {
    if (offset >= layout.trainable) count += parameter.size();
  }
  return count;
}

std::string LayerTable(const Graph& graph, Size input,
                       const Freezing& freezing) {
  constexpr std::string_view kRow = "{:<26} {:<18} {:>14} {:>11}  {}\n";
  std::vector<int64_t> counts(graph.nodes.size());
  for (const Parameter& parameter : ParametersOf(graph)) {
    counts[parameter.node] += parameter.size();
  }
  const std::vector<Size> sizes = graph.SizesFor(input);
  std::string table =
      fmt::format(kRow, "layer", "kind", "CxHxW", "parameters", "inputs");
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    std::vector<std::string_view> inputs;
    inputs.reserve(node.inputs.size());
    for (const NodeId from : node.inputs) {
      inputs.push_back(graph.nodes[from].name);
    }
    table += fmt::format(kRow, node.name, KindOf(node),
                         fmt::format("{}x{}x{}", node.channels,
                                     sizes[id].height, sizes[id].width),
                         WithCommas(counts[id]), fmt::join(inputs, ", "));
  }
  const int64_t total = CountParameters(graph);
  const int64_t fixed = CountFixedParameters(graph, freezing);
  return table + fmt::format(
                     "Total params: {}\nTrainable params: {}\n"
                     "Non-trainable params: {}\n",
                     WithCommas(total), WithCommas(total - fixed),
                     WithCommas(fixed));
}

}  // namespace ds
