#include "train/network/prune.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace ds {
namespace {

using Channels = std::vector<int>;  // Ascending.

// Convolutions that keep the same channels, and how strong each channel is.
struct Group {
  std::vector<NodeId> members;
  std::vector<double> strengths;
};

Channels FirstChannels(int count) {
  Channels channels(count);
  std::iota(channels.begin(), channels.end(), 0);
  return channels;
}

// Any other node passes on the channels of its inputs.
bool ChoosesChannels(const Node& node) {
  return node.op == Op::kInput || node.op == Op::kConv ||
         node.op == Op::kConcat;
}

// For each node, the lowest that must keep the same channels. That is the input
// for all that must keep every channel.
std::vector<NodeId> TieChannels(const Graph& graph,
                                const std::vector<NodeId>& excluded) {
  std::vector<NodeId> leaders = FirstChannels(graph.nodes.size());
  const auto tie = [&](NodeId a, NodeId b) {
    const auto [low, high] = std::minmax({leaders[a], leaders[b]});
    std::ranges::replace(leaders, high, low);
  };
  for (const NodeId id : excluded) tie(id, GraphBuilder::kInput);
  for (const NodeId id : graph.outputs) tie(id, GraphBuilder::kInput);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    if (ChoosesChannels(node)) continue;
    for (const NodeId input : node.inputs) tie(id, input);
    if (node.op == Op::kSlice) tie(id, GraphBuilder::kInput);
  }
  // A concatenation follows its inputs. If it is also summed with something or
  // must stay whole, they all stay whole.
  for (NodeId id = graph.nodes.size() - 1; id > 0; --id) {
    if (graph.nodes[id].op != Op::kConcat) continue;
    bool is_tied = false;
    for (NodeId other = 0; other < std::ssize(graph.nodes); ++other) {
      is_tied |= other != id && leaders[other] == leaders[id] &&
                 ChoosesChannels(graph.nodes[other]);
    }
    if (!is_tied) continue;
    tie(id, GraphBuilder::kInput);
    for (const NodeId input : graph.nodes[id].inputs) tie(input, id);
  }
  return leaders;
}

std::vector<double> StrengthsOf(const Array& kernel,
                                PruneRules::Normalizer normalizer) {
  const auto norm = [](const auto& values) {
    double sum = 0;
    for (const double value : values) sum += value * value;
    return std::sqrt(sum);
  };
  std::vector<double> norms(kernel.shape[0]);
  const size_t size = kernel.values.size() / norms.size();
  for (size_t i = 0; i < norms.size(); ++i) {
    norms[i] = norm(std::span(kernel.values).subspan(i * size, size));
  }
  const double unit = normalizer == PruneRules::Normalizer::kMax
                          ? std::ranges::max(norms)
                          : norm(norms) / norms.size();
  for (double& value : norms) value = unit > 0 ? value / unit : 0;
  return norms;
}

// `merged` stands for `count` convolutions so far.
double MergeOne(PruneRules::Merge merge, double merged, double count,
                double next) {
  using enum PruneRules::Merge;
  if (merge == kUnion) return std::max(merged, next);
  if (merge == kIntersection) return std::min(merged, next);
  const double share = 1 / (count + 1);
  return merge == kArithmeticMean
             ? std::lerp(merged, next, share)
             : std::pow(merged, 1 - share) * std::pow(next, share);
}

absl::StatusOr<std::vector<NodeId>> FindConvolutions(
    const Graph& graph, const std::vector<std::string>& names) {
  std::vector<NodeId> ids;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(graph.nodes, name, &Node::name);
    if (found == graph.nodes.end() || found->op != Op::kConv) {
      return WithHint(CannotRun("the model has no convolution {}", name),
                      "`dstrain prune -v` lists its layers");
    }
    ids.push_back(found - graph.nodes.begin());
  }
  return ids;
}

// Of the convolutions that may lose channels.
absl::StatusOr<std::vector<Group>> GroupsOf(const Model& model,
                                            const PruneRules& rules) {
  const Graph& graph = model.graph;
  ASSIGN_OR_RETURN(const auto excluded,
                   FindConvolutions(graph, rules.excluded));
  const std::vector<NodeId> leaders = TieChannels(graph, excluded);
  std::vector<Group> groups(graph.nodes.size());
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    if (node.op != Op::kConv || leaders[id] == GraphBuilder::kInput) continue;
    auto& [members, merged] = groups[leaders[id]];
    const std::vector<double> strengths = StrengthsOf(
        model.weights.at(WeightName(node, Role::kKernel)), rules.normalizer);
    if (members.empty()) merged = strengths;
    for (size_t i = 0; i < merged.size(); ++i) {
      merged[i] =
          MergeOne(rules.merge, merged[i], members.size(), strengths[i]);
    }
    members.push_back(id);
  }
  std::erase_if(groups, [](const Group& it) { return it.members.empty(); });
  return groups;
}

Graph Narrowed(const Graph& graph, const std::vector<Group>& groups,
               const PruneRules& rules) {
  std::map<std::string, int> widths;
  for (const auto& [members, strengths] : groups) {
    const int64_t strong = std::ranges::count_if(
        strengths, [&](double it) { return it > rules.threshold; });
    const int64_t least = std::max<int64_t>({strong, rules.min_filters, 1});
    const int64_t steps = (least + rules.granularity - 1) / rules.granularity;
    for (const NodeId id : members) {
      widths[graph.nodes[id].name] =
          std::min(steps * rules.granularity, std::ssize(strengths));
    }
  }
  return WithWidths(graph, widths);
}

Channels Strongest(const std::vector<double>& strengths, int count) {
  Channels channels = FirstChannels(strengths.size());
  std::ranges::stable_sort(channels, std::greater(),
                           [&](int i) { return strengths[i]; });
  channels.resize(count);
  std::ranges::sort(channels);
  return channels;
}

// For each node, which of its channels in `whole` are left in `narrow`.
std::vector<Channels> KeptChannels(const Graph& whole, const Graph& narrow,
                                   const std::vector<Group>& groups) {
  std::vector<Channels> kept(whole.nodes.size());
  for (const auto& [members, strengths] : groups) {
    for (const NodeId id : members) {
      kept[id] = Strongest(strengths, narrow.nodes[id].channels);
    }
  }
  for (size_t id = 0; id < kept.size(); ++id) {
    const Node& node = whole.nodes[id];
    if (node.channels == narrow.nodes[id].channels) {
      kept[id] = FirstChannels(node.channels);
    } else if (node.op == Op::kConcat) {
      int offset = 0;
      for (const NodeId input : node.inputs) {
        for (const int i : kept[input]) kept[id].push_back(offset + i);
        offset += whole.nodes[input].channels;
      }
    } else if (node.op != Op::kConv) {
      kept[id] = kept[node.inputs.front()];
    }
  }
  return kept;
}

// Picks along the first and, for a kernel, the last axis.
std::vector<float> Pick(const Array& array, const Channels& outputs,
                        const Channels& inputs) {
  const bool is_kernel = array.shape.size() > 1;
  const int64_t taps = is_kernel ? array.shape[1] * array.shape[2] : 1;
  const int64_t width = is_kernel ? array.shape[3] : 1;
  std::vector<float> values;
  for (const int output : outputs) {
    for (int64_t tap = output * taps; tap < (output + 1) * taps; ++tap) {
      for (const int input : inputs) {
        values.push_back(array.values[tap * width + input]);
      }
    }
  }
  return values;
}

}  // namespace

absl::StatusOr<Model> Prune(const Model& model, const PruneRules& rules) {
  ASSIGN_OR_RETURN(const std::vector<Group> groups, GroupsOf(model, rules));
  Model pruned = {model.classes, model.input, model.detector,
                  Narrowed(model.graph, groups, rules)};
  const auto kept = KeptChannels(model.graph, pruned.graph, groups);
  for (const auto& [id, role, name, shape] : ParametersOf(pruned.graph)) {
    const NodeId input = model.graph.nodes[id].inputs.front();
    pruned.weights[name] = {
        shape, Pick(model.weights.at(name), kept[id],
                    role == Role::kKernel ? kept[input] : Channels{0})};
  }
  return pruned;
}

absl::StatusOr<double> ThresholdFor(const Model& model, PruneRules rules,
                                    double share) {
  ASSIGN_OR_RETURN(const std::vector<Group> groups, GroupsOf(model, rules));
  const auto share_at = [&](double threshold) {
    rules.threshold = threshold;
    return 1.0 * CountParameters(Narrowed(model.graph, groups, rules)) /
           CountParameters(model.graph);
  };
  std::vector<double> thresholds = {0};
  for (const auto& [members, strengths] : groups) {
    thresholds.append_range(strengths);
  }
  std::ranges::sort(thresholds);
  const auto found = std::ranges::partition_point(
      thresholds, [&](double it) { return share_at(it) > share; });
  if (found != thresholds.end()) return *found;
  return WithHint(
      CannotRun("pruning cannot leave less than {:.3g} of the model",
                share_at(thresholds.back())),
      "lower --min_num_filters, or exclude fewer layers");
}

Graph WithWidths(Graph graph, const std::map<std::string, int>& widths) {
  for (Node& node : graph.nodes) {
    if (node.op == Op::kConv || node.op == Op::kInput) {
      if (widths.contains(node.name)) node.channels = widths.at(node.name);
    } else if (node.op == Op::kConcat) {
      node.channels = 0;
      for (const NodeId input : node.inputs) {
        node.channels += graph.nodes[input].channels;
      }
    } else if (node.op != Op::kSlice) {
      node.channels = graph.InputChannels(node);
    }
  }
  return graph;
}

}  // namespace ds
