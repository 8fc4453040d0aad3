#include "train/network/model_file.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "train/network/safetensors.h"

// The description's JSON. Its keys and names are stored in users' files: fields
// may be added, with defaults, but none renamed.
namespace ds {

#define DS_JSON NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

// NOLINTBEGIN(modernize-*)
NLOHMANN_JSON_SERIALIZE_ENUM(Op, {{Op::kInput, "input"},
                                  {Op::kConv, "conv"},
                                  {Op::kBatchNorm, "batch_norm"},
                                  {Op::kAdd, "add"},
                                  {Op::kConcat, "concat"},
                                  {Op::kSlice, "slice"},
                                  {Op::kMaxPool, "max_pool"},
                                  {Op::kUpsample, "upsample"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Activation,
                             {{Activation::kNone, "none"},
                              {Activation::kRelu, "relu"},
                              {Activation::kLeakyRelu, "leaky_relu"},
                              {Activation::kMish, "mish"}})
NLOHMANN_JSON_SERIALIZE_ENUM(FitMode, {{FitMode::kLetterbox, "letterbox"},
                                       {FitMode::kPad, "pad"},
                                       {FitMode::kStretch, "stretch"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Clustering, {{Clustering::kDbscan, "dbscan"},
                                          {Clustering::kNms, "nms"},
                                          {Clustering::kHybrid, "hybrid"}})
// NOLINTEND(modernize-*)

DS_JSON(Size, width, height)
DS_JSON(Shape, width, height)
DS_JSON(Node, op, name, inputs, channels, kernel, stride, bias, activation,
        first_channel, block)
DS_JSON(Graph, nodes, outputs)
DS_JSON(InputConfig, size, channels, bit_depth, bgr, mean, scale, fit)
DS_JSON(YoloHead, anchors, grid_extend)
DS_JSON(YoloConfig, version, heads, neck_activation, conv_pairs, matching_iou,
        neutral_iou, box_weight, background_weight, class_weight, mean_losses,
        label_smoothing, focal_alpha, focal_gamma, class_weights,
        auto_class_weights, score_threshold, nms_iou, top_k, nms_score_bits)
DS_JSON(DetectNetClass, center_x, center_y, radius_x, radius_y, min_radius,
        weight, foreground_weight, initial_weights, weight_targets, clustering,
        coverage_threshold, min_box_height, dbscan_eps, dbscan_min_samples,
        dbscan_threshold, nms_iou, nms_threshold, mean_coverage)
DS_JSON(DetectNetConfig, classes, box_scale, box_offset, deadzone_radius,
        auto_weighting, min_objective_weight, max_objective_weight)

DS_JSON(DsnetConfig, score_threshold, nms_iou, top_k, nms_score_bits)

namespace {

constexpr int kVersion = 1;
constexpr char kVersionKey[] = "dskit.version";
constexpr char kModelKey[] = "dskit.model";
constexpr char kChecksumKey[] = "dskit.checksum";
constexpr std::string_view kExtraPrefix = "training/";

using Arrays = std::map<std::string, const Array*>;
using Metadata = std::map<std::string, std::string>;

const char* KeyOf(const YoloConfig&) { return "yolo"; }
const char* KeyOf(const DetectNetConfig&) { return "detectnet"; }

const char* KeyOf(const DsnetConfig&) { return "dsnet"; }

std::string Checksum(const Arrays& arrays, const Metadata& metadata) {
  uint64_t hash = 0;
  for (const auto& [name, array] : arrays) {
    hash = HashBytes({reinterpret_cast<const char*>(array->values.data()),
                      array->values.size() * sizeof(float)},
                     HashBytes(name, hash));
  }
  for (const auto& [key, value] : metadata)
    hash = HashBytes(value, HashBytes(key, hash));
  return fmt::format("{:016x}", hash);
}

absl::StatusOr<Model> ParseDescription(const std::string& text) try {
  const auto json = nlohmann::json::parse(text);
  Model model = {.classes = json.at("classes"),
                 .input = json.at("input"),
                 .graph = json.at("graph")};
  if (json.contains(KeyOf(YoloConfig()))) {
    model.detector = json.at(KeyOf(YoloConfig())).get<YoloConfig>();
  } else if (json.contains(KeyOf(DsnetConfig()))) {
    model.detector = json.at(KeyOf(DsnetConfig())).get<DsnetConfig>();
  } else {
    model.detector = json.at(KeyOf(DetectNetConfig())).get<DetectNetConfig>();
  }
  return model;
} catch (const nlohmann::json::exception& error) {
  return BadInput({}, "the model's description cannot be read: {}",
                  error.what());
}

absl::StatusOr<Model> ParseModel(std::string_view bytes, Extras& extras) {
  ASSIGN_OR_RETURN(Safetensors file, ParseSafetensors(bytes));
  if (!file.metadata.contains(kVersionKey)) {
    return WithHint(
        BadInput(
            {},
            "these are weights without a network: dstrain did not write them"),
        "start a training run from them, with --weights");
  }
  if (file.metadata[kVersionKey] != std::to_string(kVersion)) {
    return WithHint(
        BadInput({},
                 "the model's format is version {}, and this dstrain reads {}",
                 file.metadata[kVersionKey], kVersion),
        "use a newer dstrain");
  }
  const auto checksum = file.metadata.extract(kChecksumKey);
  Arrays arrays;
  for (const auto& [name, array] : file.arrays) arrays[name] = &array;
  if (!checksum || checksum.mapped() != Checksum(arrays, file.metadata)) {
    return BadInput({}, "the file is damaged: its checksum does not match");
  }

  ASSIGN_OR_RETURN(Model model, ParseDescription(file.metadata[kModelKey]));
  RETURN_IF_ERROR(CheckGraph(model.graph, model.input));
  for (const Parameter& parameter : ParametersOf(model.graph)) {
    auto array = file.arrays.extract(parameter.name);
    if (!array || array.mapped().shape != parameter.shape) {
      return BadInput({}, "the weights {} do not fit the model's graph",
                      parameter.name);
    }
    model.weights.insert(std::move(array));
  }
  for (auto& [name, array] : file.arrays) {
    if (!name.starts_with(kExtraPrefix)) continue;
    extras.arrays[name.substr(kExtraPrefix.size())] = std::move(array);
  }
  for (auto& [key, value] : file.metadata) {
    if (!key.starts_with(kExtraPrefix)) continue;
    extras.metadata[key.substr(kExtraPrefix.size())] = std::move(value);
  }
  return model;
}

}  // namespace

absl::Status SaveModel(const std::string& path, const Model& model,
                       const Extras& extras) {
  nlohmann::json description = {{"classes", model.classes},
                                {"input", model.input},
                                {"graph", model.graph}};
  std::visit([&](const auto& config) { description[KeyOf(config)] = config; },
             model.detector);
  Metadata metadata = {{kVersionKey, std::to_string(kVersion)},
                       {kModelKey, description.dump()}};
  Arrays arrays;
  for (const auto& [name, array] : model.weights) arrays[name] = &array;
  const std::string prefix(kExtraPrefix);
  for (const auto& [name, array] : extras.arrays)
    arrays[prefix + name] = &array;
  for (const auto& [key, value] : extras.metadata)
    metadata[prefix + key] = value;
  metadata[kChecksumKey] = Checksum(arrays, metadata);
  return ReplaceFile(path, SerializeSafetensors(arrays, metadata));
}

absl::StatusOr<Model> LoadModel(const std::string& path, Extras* extras) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  Extras unwanted;
  absl::StatusOr<Model> model = ParseModel(bytes, extras ? *extras : unwanted);
  RETURN_IF_ERROR(WithLocation(model.status(), {path}));
  return model;
}

}  // namespace ds
