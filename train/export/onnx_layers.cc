#include "train/export/onnx_layers.h"

#include <numeric>

#include "train/network/fold.h"

namespace ds {
namespace {

using Integers = OnnxWriter::Integers;

OnnxWriter::Attributes WindowOf(const Node& node) {
  return {{"kernel_shape", Integers(2, node.kernel)},
          {"strides", Integers(2, node.stride)},
          {"pads", Integers(4, (node.kernel - 1) / 2)}};
}

class LayerWriter {
 public:
  LayerWriter(const Model& model, OnnxWriter& writer)
      : model_(model),
        nodes_(model.graph.nodes),
        sizes_(model.graph.SizesFor(model.input.size)),
        writer_(writer) {}

  std::vector<std::string> Write(const std::string& input) {
    values_ = {input};
    for (NodeId id = 1; id < std::ssize(nodes_); ++id) {
      values_.push_back(Activate(nodes_[id].activation, Compute(id)));
    }
    return ValuesOf(model_.graph.outputs);
  }

 private:
  std::vector<std::string> ValuesOf(const std::vector<NodeId>& ids) const {
    std::vector<std::string> names;
    names.reserve(ids.size());
    for (const NodeId id : ids) names.push_back(values_[id]);
    return names;
  }

  const Array& WeightOf(const Node& node, Role role) const {
    return model_.weights.at(WeightName(node, role));
  }

  std::string Compute(NodeId id) {
    const Node& node = nodes_[id];
    const std::vector<std::string> inputs = ValuesOf(node.inputs);
    const std::string& x = inputs.front();
    switch (node.op) {
      case Op::kInput:
        break;
      case Op::kConv:
        return Convolve(node, x);
      case Op::kBatchNorm:
        return Normalize(node, x);
      case Op::kAdd:
        return std::accumulate(inputs.begin() + 1, inputs.end(), x,
                               [&](const auto& sum, const auto& term) {
                                 return writer_.Apply("Add", {sum, term});
                               });
      case Op::kConcat:
        return writer_.Apply("Concat", inputs, {{"axis", 1}});
      case Op::kSlice:
        return writer_.Slice(x, 1, node.first_channel, node.channels);
      case Op::kMaxPool:
        return Pool(id, x);
      case Op::kUpsample:
        return writer_.Apply("Resize",
                             {x, writer_.Constant({{0}, {}}),
                              writer_.Constant({{4}, {1, 1, 2, 2}})},
                             {{"mode", "nearest"},
                              {"coordinate_transformation_mode", "asymmetric"},
                              {"nearest_mode", "floor"}});
    }
    return x;
  }

  std::string Convolve(const Node& conv, const std::string& x) {
    const Array kernel =
        Transposed(WeightOf(conv, Role::kKernel), {0, 3, 1, 2});
    const Array bias =
        conv.bias ? WeightOf(conv, Role::kBias)
                  : Array{{conv.channels}, std::vector<float>(conv.channels)};
    return writer_.Apply("Conv",
                         {x, writer_.Constant(kernel), writer_.Constant(bias)},
                         WindowOf(conv), conv.name);
  }

  std::string Normalize(const Node& node, const std::string& x) {
    std::vector inputs = {x};
    for (const Role role :
         {Role::kScale, Role::kShift, Role::kMean, Role::kVariance}) {
      inputs.push_back(writer_.Constant(WeightOf(node, role)));
    }
    return writer_.Apply("BatchNormalization", inputs,
                         {{"epsilon", kBatchNormEpsilon}}, node.name);
  }

  // ONNX pads with minus infinity where we pad with zeros, and runtimes may
  // merge a Pad into the pool as if the two were the same. So the windows that
  // reach over the edge get their zero afterwards.
  std::string Pool(NodeId id, const std::string& x) {
    const Node& node = nodes_[id];
    std::string pooled = writer_.Apply("MaxPool", {x}, WindowOf(node));
    const int padding = (node.kernel - 1) / 2;
    const NodeId input = node.inputs.front();
    if (padding == 0 || nodes_[input].activation == Activation::kRelu) {
      return pooled;
    }
    const auto floor = [&](int windows, int length) {
      constexpr float kLowestHalf = -65504;  // Engines may compute in float16.
      std::vector<float> values;
      for (int place = 0; place < windows; ++place) {
        const int first = place * node.stride - padding;
        const bool is_inside = first >= 0 && first + node.kernel <= length;
        values.push_back(is_inside ? kLowestHalf : 0);
      }
      return values;
    };
    const auto [width, height] = sizes_[id];
    for (const Array& edges :
         {Array{{1, 1, height, 1}, floor(height, sizes_[input].height)},
          Array{{1, 1, 1, width}, floor(width, sizes_[input].width)}}) {
      pooled = writer_.Apply("Max", {pooled, writer_.Constant(edges)});
    }
    return pooled;
  }

  std::string Activate(Activation activation, const std::string& x) {
    switch (activation) {
      case Activation::kNone:
        break;
      case Activation::kRelu:
        return writer_.Apply("Relu", {x});
      case Activation::kLeakyRelu:
        return writer_.Apply("LeakyRelu", {x}, {{"alpha", kLeakySlope}});
      case Activation::kMish:
        return writer_.Apply(
            "Mul",
            {x, writer_.Apply("Tanh", {writer_.Apply("Softplus", {x})})});
    }
    return x;
  }

  const Model& model_;
  const std::vector<Node>& nodes_;
  const std::vector<Size> sizes_;
  OnnxWriter& writer_;
  std::vector<std::string> values_;  // For each node that is written.
};

}  // namespace

std::vector<std::string> WriteLayers(const Model& model,
                                     const std::string& input,
                                     OnnxWriter& writer) {
  return LayerWriter(FoldBatchNorms(model), writer).Write(input);
}

}  // namespace ds
