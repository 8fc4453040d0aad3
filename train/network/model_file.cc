#include "train/network/model_file.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "base/text.h"
#include "train/network/model_check.h"
#include "train/network/safetensors.h"
#include "train/network/stored_json.h"

namespace ds {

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

DS_STORED_FIELDS(Size, width, height)
DS_STORED_FIELDS(Shape, width, height)
DS_STORED_FIELDS(Node, op, name, inputs, channels, kernel, stride, bias,
                 activation, first_channel, block)
DS_STORED_FIELDS(Graph, nodes, outputs)
DS_STORED_FIELDS(InputConfig, size, channels, bit_depth, bgr, mean, scale, fit)
DS_STORED_FIELDS(YoloHead, anchors, grid_extend)
DS_STORED_FIELDS(YoloConfig, version, heads, neck_activation, conv_pairs,
                 matching_iou, neutral_iou, box_weight, background_weight,
                 class_weight, mean_losses, label_smoothing, focal_alpha,
                 focal_gamma, class_weights, auto_class_weights,
                 score_threshold, nms_iou, top_k, nms_score_bits)
DS_STORED_FIELDS(DetectNetClass, center_x, center_y, radius_x, radius_y,
                 min_radius, weight, foreground_weight, initial_weights,
                 weight_targets, clustering, coverage_threshold, min_box_height,
                 dbscan_eps, dbscan_min_samples, dbscan_threshold, nms_iou,
                 nms_threshold, mean_coverage)
DS_STORED_FIELDS(DetectNetConfig, classes, box_scale, box_offset,
                 deadzone_radius, auto_weighting, min_objective_weight,
                 max_objective_weight)
DS_STORED_FIELDS(DsnetConfig, score_threshold, nms_iou, top_k, nms_score_bits)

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

absl::Status ReadDescription(std::string_view text, Model& model) {
  nlohmann::json json;
  RETURN_IF_ERROR(ParseStoredJson(text, json));
  RETURN_IF_ERROR(ReadStoredField(json, "classes", model.classes));
  RETURN_IF_ERROR(ReadStoredField(json, "input", model.input));
  RETURN_IF_ERROR(ReadStoredField(json, "graph", model.graph));
  using Detector = decltype(Model::detector);
  for (const Detector& blank : {Detector(YoloConfig()), Detector(DsnetConfig()),
                                Detector(DetectNetConfig())}) {
    const char* key =
        std::visit([](const auto& config) { return KeyOf(config); }, blank);
    if (!json.contains(key)) continue;
    model.detector = blank;
    return std::visit(
        [&](auto& config) { return ReadStoredField(json, key, config); },
        model.detector);
  }
  return BadInput({}, "it names no detector");
}

// Removes the checksum from the file's metadata.
absl::Status CheckVersionAndChecksum(Safetensors& file) {
  if (!file.metadata.contains(kVersionKey)) {
    return WithHint(
        BadInput(
            {},
            "these are weights without a network: dstrain did not write them"),
        "start a training run from them, with --weights");
  }
  const std::string& version = file.metadata.at(kVersionKey);
  if (ParseNumber(version).value_or(0) > kVersion) {
    return WithHint(CannotRun("this file has format version {}, and this "
                              "release reads up to version {}",
                              version, kVersion),
                    "update dskit");
  }
  const auto checksum = file.metadata.extract(kChecksumKey);
  Arrays arrays;
  for (const auto& [name, array] : file.arrays) arrays[name] = &array;
  if (!checksum || checksum.mapped() != Checksum(arrays, file.metadata)) {
    return BadInput({}, "the file is damaged: its checksum does not match");
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> ParseModel(std::string_view bytes, Extras& extras) {
  ASSIGN_OR_RETURN(Safetensors file, ParseSafetensors(bytes));
  RETURN_IF_ERROR(CheckVersionAndChecksum(file));
  ASSIGN_OR_RETURN(Model model, ParseDescription(file.metadata[kModelKey]));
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

absl::StatusOr<Model> ParseDescription(std::string_view text) {
  Model model;
  if (const absl::Status status = ReadDescription(text, model); !status.ok()) {
    return BadInput({}, "the model's description cannot be read: {}",
                    MessageOf(status));
  }
  RETURN_IF_ERROR(CheckModel(model));
  return model;
}

std::string SerializeModel(const Model& model, const Extras& extras) {
  nlohmann::json description = {{"classes", model.classes},
                                {"input", model.input},
                                {"graph", model.graph}};
  std::visit([&](const auto& config) { description[KeyOf(config)] = config; },
             model.detector);
  Metadata metadata = {{kVersionKey, std::to_string(kVersion)},
                       {kModelKey, StoredText(description)}};
  Arrays arrays;
  for (const auto& [name, array] : model.weights) arrays[name] = &array;
  const std::string prefix(kExtraPrefix);
  for (const auto& [name, array] : extras.arrays)
    arrays[prefix + name] = &array;
  for (const auto& [key, value] : extras.metadata)
    metadata[prefix + key] = value;
  metadata[kChecksumKey] = Checksum(arrays, metadata);
  return SerializeSafetensors(arrays, metadata);
}

absl::Status SaveModel(const std::string& path, const Model& model,
                       const Extras& extras) {
  return ReplaceFile(path, SerializeModel(model, extras));
}

absl::StatusOr<Model> LoadModel(const std::string& path, Extras* extras) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(std::string bytes, file.Read(0, kSafetensorsMagicBytes));
  // A video that was named by mistake is not read to its end.
  if (LooksLikeSafetensors(bytes)) {
    ASSIGN_OR_RETURN(bytes, file.Read(0, file.size()));
  }
  Extras unwanted;
  absl::StatusOr<Model> model = ParseModel(bytes, extras ? *extras : unwanted);
  RETURN_IF_ERROR(WithLocation(model.status(), {path}));
  return model;
}

}  // namespace ds
