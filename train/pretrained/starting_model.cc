#include "train/pretrained/starting_model.h"

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/text.h"
#include "train/detectors/detectnet_graph.h"
#include "train/detectors/detector.h"
#include "train/network/model_check.h"
#include "train/network/prune.h"
#include "train/pretrained/timm.h"
#include "train/pretrained/weight_file.h"

namespace ds {
namespace {

// Each layer that stays random spoils those after it.
constexpr double kLeastBackboneShare = 0.9;

// A run must not train what could not be loaded again.
absl::StatusOr<Model> CheckedModel(const Experiment& experiment) {
  Model model = NewModel(experiment);
  RETURN_IF_ERROR(CheckModel(model));
  return model;
}

// What each channel of a head stands for. Two models' channels can take each
// other's weights if this is the same.
std::vector<std::string> MeaningsOf(const Model& model, int output) {
  std::vector<std::string> meanings;
  if (const auto* yolo = std::get_if<YoloConfig>(&model.detector)) {
    for (size_t anchor = 0; anchor < yolo->heads[output].anchors.size();
         ++anchor) {
      for (const char* field : {"y", "x", "h", "w", "object"}) {
        meanings.push_back(fmt::format("{} {}", anchor, field));
      }
      for (const std::string& name : model.classes) {
        meanings.push_back(fmt::format("{} class {}", anchor, LowerCase(name)));
      }
    }
    return meanings;
  }
  if (std::holds_alternative<DsnetConfig>(model.detector)) {
    meanings = {"left", "top", "right", "bottom"};
    for (const std::string& name : model.classes)
      meanings.push_back("class " + LowerCase(name));
    return meanings;
  }
  for (const std::string& name : model.classes) {
    for (int side = 0; side < (output == kBoxOutput ? 4 : 1); ++side) {
      meanings.push_back(fmt::format("{} {}", side, LowerCase(name)));
    }
  }
  return meanings;
}

// Gives `to` the rows of the classes that both models know.
void CopyHead(const Model& from, Model& to, int output) {
  const Node& head = to.graph.nodes[to.graph.outputs[output]];
  if (output >= std::ssize(from.graph.outputs) ||
      from.graph.nodes[from.graph.outputs[output]].name != head.name ||
      from.graph.InputChannels(from.graph.nodes[from.graph.outputs[output]]) !=
          to.graph.InputChannels(head)) {
    return;
  }
  const std::vector<std::string> known = MeaningsOf(from, output);
  const std::vector<std::string> wanted = MeaningsOf(to, output);
  for (const Role role : {Role::kKernel, Role::kBias}) {
    const std::vector<float>& source =
        from.weights.at(WeightName(head, role)).values;
    std::vector<float>& target = to.weights.at(WeightName(head, role)).values;
    const size_t size = target.size() / wanted.size();
    for (size_t row = 0; row < wanted.size(); ++row) {
      const size_t found =
          std::ranges::find(known, wanted[row]) - known.begin();
      if (found == known.size()) continue;
      std::copy_n(&source[found * size], size, &target[row * size]);
    }
  }
}

// Of the values in kernels.
struct Count {
  int64_t loaded = 0;
  int64_t total = 0;

  double Share() const { return 1.0 * loaded / total; }
  int Percent() const { return 100 * loaded / std::max<int64_t>(total, 1); }
};

struct Transfer {
  Count backbone;
  Count neck;
  std::string first_miss;  // In the backbone.
};

// A convolution and its batch norm are loaded together or not at all.
Transfer CopyLayers(const WeightFile& file, Model& model) {
  Transfer transfer;
  std::vector<bool> missed(model.graph.nodes.size());
  for (const Parameter& parameter : ParametersOf(model.graph)) {
    const auto& [id, role, name, shape] = parameter;
    const Node& node = model.graph.nodes[id];
    const bool is_head = std::ranges::contains(model.graph.outputs, id);
    if (is_head && file.kind == WeightFile::Kind::kOurs) continue;
    const bool fits =
        file.Has(name) && file.model.weights.at(name).shape == shape;
    if (role == Role::kKernel) missed[id] = !fits;
    if (fits && !missed[node.op == Op::kConv ? id : node.inputs.front()]) {
      model.weights[name] = file.model.weights.at(name);
    }
    if (role != Role::kKernel || is_head) continue;
    const bool in_backbone = node.block != Node::kNoBlock;
    Count& count = in_backbone ? transfer.backbone : transfer.neck;
    count.total += parameter.size();
    if (fits) count.loaded += parameter.size();
    if (!fits && in_backbone && transfer.first_miss.empty()) {
      transfer.first_miss =
          node.name + (file.Has(name) ? " has another shape" : " is missing");
    }
  }
  if (file.kind == WeightFile::Kind::kOurs) {
    for (size_t i = 0; i < model.graph.outputs.size(); ++i) {
      CopyHead(file.model, model, i);
    }
  }
  return transfer;
}

Normalization NormalizationIn(const WeightFile& file, const Model& model) {
  if (file.kind == WeightFile::Kind::kTimm) return kImageNetNormalization;
  if (file.kind == WeightFile::Kind::kOurs) {
    return NormalizationOf(file.model.input);
  }
  // Keras does not say, so it is taken to be the spec's, as TAO takes it.
  Normalization assumed = NormalizationOf(model.input);
  const std::string stem = WeightName(model.graph.nodes[1], Role::kKernel);
  if (file.Has(stem) && !file.model.weights.at(stem).shape.empty()) {
    assumed.channels = file.model.weights.at(stem).shape.back() == 1 ? 1 : 3;
  }
  return assumed;
}

// "YOLOv4 with 3 heads".
std::string DetectorOf(const Model& model) {
  if (std::holds_alternative<DsnetConfig>(model.detector)) return "dsnet";
  const auto* yolo = std::get_if<YoloConfig>(&model.detector);
  return yolo == nullptr ? "DetectNet_v2"
                         : fmt::format("YOLOv{} with {} heads", yolo->version,
                                       yolo->heads.size());
}

// Puts the file's graph between the model's input and its heads.
absl::Status AdoptGraph(const WeightFile& file, const Experiment& experiment,
                        Model& model) {
  if (file.kind == WeightFile::Kind::kOurs &&
      DetectorOf(file.model) != DetectorOf(model)) {
    return WithHint(BadInput({file.path}, "this is {}, and the spec is for {}",
                             DetectorOf(file.model), DetectorOf(model)),
                    "give it as --weights to start from its backbone");
  }
  ASSIGN_OR_RETURN(const Graph graph, file.GraphFor(experiment));
  std::map<std::string, int> widths = {
      {graph.nodes.front().name, model.input.channels}};
  Weights priors;
  for (const NodeId id : model.graph.outputs) {
    const Node& head = model.graph.nodes[id];
    widths[head.name] = head.channels;
    priors.insert(model.weights.extract(WeightName(head, Role::kBias)));
  }
  model.graph = WithWidths(graph, widths);
  RETURN_IF_ERROR(WithLocation(CheckModel(model), {file.path}));
  priors.merge(RandomWeights(model.graph, experiment.seed));
  model.weights = std::move(priors);
  return absl::OkStatus();
}

absl::Status TooLittle(const WeightFile& file, const BackboneConfig& backbone,
                       const Transfer& transfer) {
  const std::optional<int> depth = file.ResNetDepth();
  const bool is_other_resnet =
      depth &&
      (backbone.kind != BackboneKind::kResNet || backbone.depth != *depth);
  return WithHint(
      BadInput({file.path}, "only {}% of the backbone is in these weights: {}",
               transfer.backbone.Percent(), transfer.first_miss),
      is_other_resnet
          ? fmt::format("they are ResNet-{0}'s: set the spec's arch to resnet "
                        "and its layers to {0}",
                        *depth)
          : "give weights for the spec's backbone; a pruned model needs "
            "pruned_model_path or load_graph");
}

void ReportChanges(const BackboneConfig& asked, const BackboneConfig& built) {
  if (built.torchvision) {
    Notice("The ResNet keeps timm's strides and shortcuts, as its weights do");
  } else if (built.depth > 10 &&
             built.all_projections != asked.all_projections) {
    Notice("The ResNet has all_projections: {}, as its weights do",
           built.all_projections);
  }
  if (built.batch_norm != asked.batch_norm) {
    Notice("The ResNet has batch norm, as its weights do");
  }
}

}  // namespace

absl::StatusOr<Model> StartingModel(const Experiment& experiment) {
  const StartConfig& start = experiment.training.start;
  DS_CHECK(start.kind != StartConfig::Kind::kResume);
  if (start.kind == StartConfig::Kind::kRandom) return CheckedModel(experiment);

  ASSIGN_OR_RETURN(WeightFile file, ReadWeightFile(start.path));
  Experiment adapted = experiment;
  const bool is_dsnet =
      std::holds_alternative<DsnetConfig>(experiment.detector);
  adapted.backbone = is_dsnet ? file.OwnBackbone().value_or(experiment.backbone)
                              : file.Adapt(experiment.backbone);
  ASSIGN_OR_RETURN(Model model, CheckedModel(adapted));
  if (start.kind == StartConfig::Kind::kWholeModel) {
    RETURN_IF_ERROR(AdoptGraph(file, experiment, model));
  }
  RefitStem(model.graph, NormalizationIn(file, model),
            NormalizationOf(model.input), file.model.weights);
  const Transfer transfer = CopyLayers(file, model);
  if (transfer.backbone.Share() < kLeastBackboneShare) {
    return TooLittle(file, experiment.backbone, transfer);
  }
  Notice("Loaded {}% of the backbone{} from {}{}", transfer.backbone.Percent(),
         transfer.neck.loaded == 0
             ? ""
             : fmt::format(" and {}% of the neck", transfer.neck.Percent()),
         start.path,
         transfer.first_miss.empty() ? "" : ": " + transfer.first_miss);
  if (!is_dsnet) ReportChanges(experiment.backbone, adapted.backbone);
  return model;
}

}  // namespace ds
