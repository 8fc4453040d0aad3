#include "train/network/model_check.h"

#include "base/text.h"
#include "train/detectors/detectnet_graph.h"
#include "train/detectors/dsnet_math.h"
#include "train/detectors/yolo_math.h"

namespace ds {
namespace {

// The largest public set has 13,204.
constexpr int64_t kMaxModelClasses = 16'000;
constexpr int kMaxTopK = 100'000;  // As in a spec.

absl::Status CheckInput(const InputConfig& input) {
  if ((input.channels == 1 || input.channels == 3) &&
      (input.bit_depth == 8 || input.bit_depth == 16) && input.scale > 0) {
    return absl::OkStatus();
  }
  return BadInput({},
                  "the model's input has {} channels of {} bits and a scale of "
                  "{}; it must have 1 or 3, of 8 or 16, and a scale above 0",
                  input.channels, input.bit_depth, input.scale);
}

absl::Status CheckOneForEachClass(const Model& model, std::string_view what,
                                  size_t count) {
  if (count == model.classes.size()) return absl::OkStatus();
  return BadInput({}, "the model has {} for {}", Counted(count, what),
                  Counted(std::ssize(model.classes), "class", "classes"));
}

absl::Status CheckTopK(int top_k) {
  if (top_k >= 1 && top_k <= kMaxTopK) return absl::OkStatus();
  return BadInput({}, "the model's top_k is {}, outside the limits of 1 to {}",
                  top_k, WithCommas(kMaxTopK));
}

// `widths` are the channels that the detector reads of each output.
absl::Status CheckHeads(const Graph& graph,
                        const std::vector<int64_t>& widths) {
  if (graph.outputs.size() != widths.size()) {
    return BadInput({}, "the graph has {}, and its detector needs {}",
                    Counted(std::ssize(graph.outputs), "head"), widths.size());
  }
  for (size_t i = 0; i < widths.size(); ++i) {
    const Node& head = graph.nodes[graph.outputs[i]];
    if (head.op != Op::kConv || head.kernel != 1 || !head.bias) {
      return BadInput({}, "the head {} is not a 1x1 convolution with a bias",
                      head.name);
    }
    if (head.channels != widths[i]) {
      return BadInput({}, "the head {} has {}, and its detector needs {}",
                      head.name, Counted(head.channels, "channel"), widths[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDetector(const Model& model, const YoloConfig& config) {
  if (config.version != 3 && config.version != 4) {
    return BadInput({}, "the model is YOLOv{}, not 3 or 4", config.version);
  }
  RETURN_IF_ERROR(CheckTopK(config.top_k));
  RETURN_IF_ERROR(
      CheckOneForEachClass(model, "class weight", config.class_weights.size()));
  std::vector<int64_t> widths;
  widths.reserve(config.heads.size());
  for (const YoloHead& head : config.heads) {
    widths.push_back(std::ssize(head.anchors) *
                     (kFirstClass + std::ssize(model.classes)));
  }
  return CheckHeads(model.graph, widths);
}

absl::Status CheckDetector(const Model& model, const DsnetConfig& config) {
  RETURN_IF_ERROR(CheckTopK(config.top_k));
  return CheckHeads(model.graph, std::vector<int64_t>(
                                     kDsnetStrides.size(),
                                     kFirstScore + std::ssize(model.classes)));
}

absl::Status CheckDetector(const Model& model, const DetectNetConfig& config) {
  RETURN_IF_ERROR(
      CheckOneForEachClass(model, "class setting", config.classes.size()));
  const Graph& graph = model.graph;
  const int64_t classes = std::ssize(model.classes);
  RETURN_IF_ERROR(CheckHeads(graph, {classes, 4 * classes}));
  const std::vector<Size> sizes = graph.SizesFor(model.input.size);
  if (sizes[graph.outputs[kCoverageOutput]] == sizes[graph.outputs[kBoxOutput]])
    return absl::OkStatus();
  return BadInput({}, "the model's coverage and boxes are on different grids");
}

}  // namespace

absl::Status CheckModel(const Model& model) {
  const int64_t classes = std::ssize(model.classes);
  if (classes < 1 || classes > kMaxModelClasses) {
    return BadInput({}, "the model has {}, outside the limits of 1 to {}",
                    Counted(classes, "class", "classes"),
                    WithCommas(kMaxModelClasses));
  }
  RETURN_IF_ERROR(CheckInput(model.input));
  RETURN_IF_ERROR(CheckGraph(model.graph, model.input));
  if (const int64_t count = CountParameters(model.graph);
      count > kMaxParameters) {
    return BadInput({}, "the model has {}, over the limit of {}",
                    Counted(count, "parameter"), WithCommas(kMaxParameters));
  }
  return std::visit(
      [&](const auto& config) { return CheckDetector(model, config); },
      model.detector);
}

}  // namespace ds
