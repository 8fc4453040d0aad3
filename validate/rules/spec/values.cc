// Each field against the schema, and the limits that one field sets another.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "validate/lint_specs.h"
#include "validate/specs/named_paths.h"

namespace ds {

extern const Rule kSpecMissingField, kSpecUnsupported, kInputSizeStride;

namespace {

// "a", "a or b", "a, b or c".
std::string OneOf(std::vector<std::string> choices) {
  std::string last = std::move(choices.back());
  choices.pop_back();
  return choices.empty()
             ? last
             : fmt::format("{} or {}", fmt::join(choices, ", "), last);
}

std::string TypeOf(const FieldSchema& field) {
  if (field.type == FieldType::kEnum)
    return OneOf(field.choices) + ", without quotes";
  if (field.type == FieldType::kBool) return "true or false";
  return field.type == FieldType::kInteger ? "a whole number" : "a number";
}

bool IsChoice(const Field& field) {
  const FieldSchema& schema = field.schema();
  return schema.choices.empty() ||
         std::ranges::any_of(schema.choices, [&](const std::string& choice) {
           return choice == field.Text() ||
                  (schema.type != FieldType::kString &&
                   ParseNumber(choice) == field.Number());
         });
}

std::string_view NameOf(const Field& block) {
  return block.name().empty() ? std::string_view("the spec") : block.name();
}

class Checker {
 public:
  Checker(const SpecEvidence& evidence, Reporter& report)
      : evidence_(evidence), spec_(evidence.spec), report_(report) {}

  void Run() {
    CheckBlock(spec_.root(), /*harmless=*/false);
    if (evidence_.experiment) CheckExperiment(*evidence_.at);
    if (evidence_.conversion) CheckConversion(spec_.root());
    if (spec_.kind == SpecKind::kInference)
      CheckInference(spec_.root()["inferencer_config"]);
  }

 private:
  Finding& Wrong(const Field& field, const std::string& cause) {
    return evidence_.Report(report_, field, "{}", cause);
  }

  void Refuse(const Field& field, const std::string& what,
              const std::string& route) {
    evidence_
        .Report(report_.As(kSpecUnsupported), field,
                "dskit does not support {}", what)
        .Hint(route);
  }

  // What seems to be missing may only be misread, or stand in the wrong block.
  void Missing(const Field& block, std::string_view what,
               std::string_view usual = "") {
    if (!block.present() || !spec_.IsUnderstood()) return;
    Finding& finding = evidence_.Report(report_.As(kSpecMissingField), block,
                                        "{} lacks {}", NameOf(block), what);
    if (usual.empty()) return;
    finding.Hint(fmt::format("add it; the usual value is {}", usual));
    OfferEdits(finding, spec_.Set(block, what, usual));
  }

  void Need(const Field& block, std::string_view name) {
    if (!block[name].IsSet()) Missing(block, name);
  }

  void CheckValue(const Field& field, bool harmless) {
    const FieldSchema& schema = field.schema();
    const std::string& written = field.node()->text;
    if (!field.node()->well_typed && schema.type == FieldType::kString) {
      Finding& finding =
          evidence_.Report(report_.As("spec-syntax"), field,
                           "the value of {} needs quotes", field.name());
      finding.Does(Effect::kMend).Hint("write " + SpecString(written));
      OfferEdits(finding, spec_.Edit(field, written), /*safe=*/true);
    } else if (!field.node()->well_typed) {
      Wrong(field, fmt::format("{} must be {}, not {}", field.name(),
                               TypeOf(schema), written));
      return;
    }
    if (harmless || (!field.IsSet() && !schema.required && !schema.repeated))
      return;
    if (!IsChoice(field)) {
      Wrong(field, fmt::format("{} must be {}, not {}", field.name(),
                               OneOf(schema.choices), written));
    } else if (!schema.range.Contains(field.Number())) {
      Wrong(field, fmt::format("{} must be {}, not {}", field.name(),
                               ToString(schema.range), written));
    } else if (schema.type == FieldType::kString && schema.required &&
               written.empty()) {
      Wrong(field, fmt::format("{} is empty", field.name()));
    }
  }

  void CheckPresence(const Field& block) {
    const std::vector<FieldSchema>& fields = block.schema().fields;
    std::vector<std::string> choices;
    for (const FieldSchema& field : fields) {
      if (!field.oneof.empty()) choices.push_back(field.name);
      if (field.required && !block[field.name].present()) {
        Missing(block, field.name, field.usual);
      }
    }
    if (!fields.empty() && choices.size() == fields.size() && !block.Chosen()) {
      Missing(block, OneOf(choices));
    }
  }

  void CheckBlock(const Field& block, bool harmless) {
    if (!harmless) CheckPresence(block);
    for (const SpecNode& node : block.node()->children) {
      const Field field(node);
      if (!node.schema->refused.empty() && field.IsSet()) {
        Refuse(field, field.name(), node.schema->refused);
      } else if (node.schema->type == FieldType::kBlock) {
        CheckBlock(field, harmless || !node.schema->harmless.empty());
      } else {
        CheckValue(field, harmless);
      }
    }
  }

  void CheckModelFile(const Field& field) {
    if (!IsEncryptedModel(field.Text())) return;
    Refuse(
        field, fmt::format("the encrypted model {}", field.Text()),
        "use an .hdf5 file or a model of dstrain's: only TAO can decrypt it");
  }

  void CheckStride(const Field& side, int stride) {
    const int below = side.Int() / stride * stride;
    if (below == side.Int() || below <= 0 ||
        !side.schema().range.Contains(side.Number()))
      return;
    Finding& finding = evidence_.Report(report_.As(kInputSizeStride), side,
                                        "{} is {}, not a multiple of {}",
                                        side.name(), side.Int(), stride);
    finding.Hint(fmt::format("write {} or {}", below, below + stride));
    const int nearest =
        2 * (side.Int() - below) < stride ? below : below + stride;
    OfferEdits(finding, spec_.Edit(side, std::to_string(nearest)));
  }

  void CheckBackbone(const Landmarks& at) {
    static const std::map<BackboneKind, std::vector<std::string>> kDepths = {
        {BackboneKind::kResNet, {"10", "18", "34", "50", "101"}},
        {BackboneKind::kDarkNet, {"19", "53"}},
        {BackboneKind::kCspDarkNet, {"19", "53"}}};
    const Field arch = at.network["arch"];
    if (!arch.IsSet()) return;
    const bool is_v4 = at.network.name() == "yolov4_config";
    const std::optional<BackboneKind> kind = BackboneNamed(arch.Text());
    if (!kind || (!is_v4 && arch.Text().starts_with("csp"))) {
      Refuse(arch,
             fmt::format("the backbone {} in {}", SpecString(arch.Text()),
                         at.network.name()),
             is_v4 ? "use resnet, darknet, cspdarknet, cspdarknet_tiny or "
                     "cspdarknet_tiny_3l"
                   : "use resnet or darknet");
      return;
    }
    const auto depths = kDepths.find(*kind);
    if (depths == kDepths.end() ||
        std::ranges::contains(depths->second, std::to_string(at.depth.Int()))) {
      return;
    }
    if (at.depth.present() && !at.depth.node()->well_typed) return;
    Wrong(at.depth,
          fmt::format("{} of {} must be {}, not {}", at.depth.name(),
                      arch.Text(), OneOf(depths->second), at.depth.Int()));
  }

  void CheckData(const Landmarks& at) {
    Need(at.data, "data_sources");
    for (const auto* sources : {&at.training_sources, &at.validation_sources}) {
      for (const Field& source : *sources) {
        if (!source.Knows("label_directory_path")) continue;
        if (source["label_directory_path"].IsSet()) {
          Need(source, "image_directory_path");
        } else if (!source["tfrecords_path"].IsSet() &&
                   !source["dataset_path"].IsSet()) {
          Missing(source,
                  "tfrecords_path, label_directory_path or dataset_path");
        }
      }
    }
  }

  void CheckJitter(const Field& block, const InputConfig& input) {
    if (input.bit_depth == 16 && input.channels == 3) {
      Wrong(block["output_depth"], "output_depth 16 needs output_channel 1");
    }
    if (!block["image_mean"].present()) return;
    for (const char key : std::string_view(input.channels == 1 ? "l" : "rgb")) {
      if (block.At("image_mean", {&key, 1}).present()) continue;
      Missing(block, fmt::format("the image_mean of \"{}\"", key));
    }
  }

  void CheckWindow(const Field& block, const char* near, const char* far,
                   int size) {
    const int64_t extent = int64_t{block[far].Int()} - block[near].Int();
    if (!block[far].IsSet() || extent == size) return;
    Wrong(block[far],
          fmt::format("from {} to {} is {} pixels, but the input has {}", near,
                      far, extent, size));
  }

  void CheckAffine(const Field& block, Size input) {
    CheckWindow(block["preprocessing"], "crop_left", "crop_right", input.width);
    CheckWindow(block["preprocessing"], "crop_top", "crop_bottom",
                input.height);
    const Field spatial = block["spatial_augmentation"];
    if (spatial["zoom_min"].Number() > spatial["zoom_max"].Number()) {
      Wrong(spatial["zoom_min"], "zoom_min is above zoom_max");
    }
  }

  void CheckObjectives(const Field& cost) {
    Need(cost, "target_classes");
    for (const Field& entry : cost.All("target_classes")) {
      std::map<std::string, double> weights;
      for (const Field& objective : entry.All("objectives")) {
        weights[objective["name"].Text()] =
            objective["initial_weight"].Number();
      }
      if (!weights.contains("cov") || !weights.contains("bbox")) {
        Missing(entry, "one of its two objectives, cov and bbox");
      } else if (weights["cov"] + weights["bbox"] == 0) {
        Wrong(entry, "the initial_weight of both objectives is 0");
      }
    }
  }

  void CheckYolo(const Field& network) {
    if (!network.present())
      Missing(spec_.root(), "yolov3_config or yolov4_config");
    if (network.name() != "yolov4_config") return;
    if (network["arch"].Text() != "cspdarknet_tiny")
      Need(network, "small_anchor_shape");
    const Field alpha = network["focal_loss_alpha"];
    const Field gamma = network["focal_loss_gamma"];
    if (alpha.IsSet() == gamma.IsSet()) return;
    Wrong(alpha.IsSet() ? alpha : gamma,
          "focal loss is off unless both its alpha and gamma are set")
        .Grade(Severity::kWarning)
        .Does(Effect::kReport);
  }

  void CheckClassList(const Field& network) {
    Need(network, "classes");
    std::set<std::string> seen;
    for (const Field& name : network.All("classes")) {
      if (seen.insert(name.Text()).second) continue;
      Wrong(name, fmt::format("the class {} is listed twice",
                              SpecString(name.Text())));
    }
  }

  void CheckExperiment(const Landmarks& at) {
    const Experiment& experiment = *evidence_.experiment;
    const Field augmentation = spec_.root()["augmentation_config"];
    const bool is_detectnet = spec_.kind == SpecKind::kDetectNet;
    CheckModelFile(at.weights);
    CheckData(at);
    const int stride =
        is_detectnet && experiment.backbone.kind == BackboneKind::kResNet ? 16
                                                                          : 32;
    CheckStride(at.width, stride);
    CheckStride(at.height, stride);
    if (spec_.kind == SpecKind::kDsnet) return CheckClassList(at.network);
    Need(at.data, "target_class_mapping");
    CheckBackbone(at);
    if (spec_.kind == SpecKind::kYolo) {
      CheckJitter(augmentation, experiment.input);
    } else {
      CheckAffine(augmentation, experiment.input.size);
    }
    if (is_detectnet) {
      CheckObjectives(spec_.root()["cost_function_config"]);
    } else {
      CheckYolo(at.network);
    }
  }

  void CheckKitti(const Field& kitti) {
    const std::string& mode = kitti["partition_mode"].Text();
    if (mode == "sequence") Need(kitti, "kitti_sequence_to_frames_file");
    if (mode != "random") return;
    if (!kitti["num_partitions"].present()) {
      Missing(kitti, "num_partitions", "2");
    } else if (kitti["num_partitions"].node()->well_typed &&
               kitti["num_partitions"].Int() != 2) {
      Wrong(kitti["num_partitions"],
            "num_partitions must be 2 for a random split");
    }
    if (const Field share = kitti["val_split"];
        share.Number() > 0 && share.Number() < 1) {
      evidence_
          .Report(
              report_.As("split-empty"), share,
              "val_split is a percentage, so this holds out {} images in 100",
              share.Text())
          .Grade(Severity::kWarning)
          .Does(Effect::kReport)
          .Hint(fmt::format("for a share of {} write {:g}", share.Text(),
                            100 * share.Number()));
    }
  }

  void CheckCoco(const Field& coco) {
    Need(coco, "annotation_files");
    const size_t folds = coco.All("annotation_files").size();
    const auto compare = [&](const char* name, size_t count) {
      if (count == folds || folds == 0) return;
      Wrong(coco[name],
            fmt::format("{} is for {}, but there {} {}", name,
                        Counted(count, "fold"), folds == 1 ? "is" : "are",
                        Counted(folds, "annotation file")));
    };
    compare("img_dir_names", coco.All("img_dir_names").size());
    if (coco["num_partitions"].IsSet())
      compare("num_partitions", coco["num_partitions"].Int());
    if (const size_t count = coco.All("num_shards").size(); count > 1)
      compare("num_shards", count);
  }

  void CheckConversion(const Field& root) {
    if (root["kitti_config"].present()) CheckKitti(root["kitti_config"]);
    if (root["coco_config"].present()) CheckCoco(root["coco_config"]);
  }

  void CheckInference(const Field& block) {
    Need(block, "target_classes");
    CheckModelFile(block["tlt_config.model"]);
    CheckStride(block["image_width"], std::max(block["stride"].Int(), 1));
    CheckStride(block["image_height"], std::max(block["stride"].Int(), 1));
  }

  const SpecEvidence& evidence_;
  const Spec& spec_;
  Reporter& report_;
};

void Check(const SpecEvidence& evidence, Reporter& report) {
  Checker(evidence, report).Run();
}

}  // namespace

extern const Rule kSpecMissingField = {
    .name = "spec-missing-field",
    .why =
        "TAO reads an absent number as 0 and reports one such field for "
        "each launch. All of them are named here at once.",
    .hint = "add it",
    .effect = Effect::kStop,
    .unsafe_fix = "insert the usual value",
};

extern const Rule kSpecValueRange = {
    .name = "spec-value-range",
    .why =
        "A value of the wrong type, outside its range or at odds with "
        "another field stops TAO, often only after the model is built.",
    .hint = "correct the value",
    .effect = Effect::kStop,
    .check_spec = Check,
};

extern const Rule kSpecUnsupported = {
    .name = "spec-unsupported",
    .why =
        "The spec asks for something that would change the result and that "
        "dskit lacks, such as quantisation-aware training, an encrypted "
        "model or another backbone. It is refused, never ignored.",
    .hint = "docs/specs.md gives the route that works",
    .effect = Effect::kStop,
};

extern const Rule kInputSizeStride = {
    .name = "input-size-stride",
    .why =
        "The network's grid must divide its input: by 32 for dsnet and YOLO, "
        "and by 16 for DetectNet_v2 on a ResNet.",
    .hint = "round the size",
    .effect = Effect::kStop,
    .unsafe_fix = "round to the nearest multiple",
};

}  // namespace ds
