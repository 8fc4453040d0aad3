// A network as data. Execution, the layer table, weight loading, the memory
// estimate, pruning and export each walk it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/geometry.h"
#include "formats/spec/experiment.h"

namespace ds {

enum class Op {
  kInput,
  kConv,       // Pads by kernel / 2. Has an `activation` only once folded.
  kBatchNorm,  // Then `activation`.
  kAdd,        // Then `activation`. With one input it is only the activation.
  kConcat,     // On channels.
  kSlice,      // `channels` channels, from `first_channel` on.
  kMaxPool,    // Pads by (kernel - 1) / 2 with zeros, as TAO does.
  kUpsample,   // Nearest neighbour, by 2.
};

inline constexpr float kLeakySlope = 0.1;
inline constexpr float kBatchNormEpsilon = 1e-3;

// An index into Graph::nodes.
using NodeId = int;

struct Node {
  static constexpr int kNoBlock = -1;

  Op op = Op::kInput;
  std::string name;  // TAO's, for every node that has weights.
  std::vector<NodeId> inputs;
  int channels = 0;  // Of its output.
  int kernel = 1;
  int stride = 1;
  bool bias = false;
  Activation activation = Activation::kNone;
  int first_channel = 0;
  int block = kNoBlock;  // In the backbone: its number for `freeze_blocks`.

  // Of its output, for an input of that size.
  Size SizeFor(Size input) const;

  bool operator==(const Node&) const = default;
};

struct Graph {
  // The input comes first, and every node after its own inputs.
  std::vector<Node> nodes;
  std::vector<NodeId> outputs;

  int InputChannels(const Node& node) const {
    return nodes[node.inputs.front()].channels;
  }

  // The height and width of every node's output.
  std::vector<Size> SizesFor(Size input) const;

  bool operator==(const Graph&) const = default;
};

// For graphs from files: whether every node fits its inputs at this input, and
// the whole is within limits far above any detector's.
absl::Status CheckGraph(const Graph& graph, const InputConfig& input);

// Appends nodes to a graph. Each call returns the node that it adds last.
class GraphBuilder {
 public:
  static constexpr NodeId kInput = 0;

  explicit GraphBuilder(int input_channels);

  // Marks the nodes that follow.
  void SetBlock(int block) { block_ = block; }

  NodeId Conv(std::string name, NodeId input, int channels, int kernel,
              int stride = 1, bool bias = false);
  NodeId BatchNorm(std::string name, NodeId input, Activation activation);
  NodeId Add(std::string name, std::vector<NodeId> inputs,
             Activation activation = Activation::kNone);
  NodeId Concat(std::vector<NodeId> inputs);
  NodeId Slice(NodeId input, int first_channel, int channels);
  NodeId MaxPool(NodeId input, int kernel, int stride);
  NodeId Upsample(NodeId input);

  // The convolution `name` without a bias, then `name`_bn and the activation.
  NodeId Unit(const std::string& name, NodeId input, int channels, int kernel,
              int stride, Activation activation);

  int ChannelsOf(NodeId node) const { return graph_.nodes[node].channels; }

  // The node must exist.
  NodeId Find(std::string_view name) const;

  Graph Finish(std::vector<NodeId> outputs) &&;

 private:
  NodeId Append(Node node);

  Graph graph_;
  int block_ = Node::kNoBlock;
};

}  // namespace ds
