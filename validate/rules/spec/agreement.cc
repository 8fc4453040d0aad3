// Parts of one spec that must agree: anchors, class blocks, the schedule.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/spec/anchor_text.h"
#include "validate/lint_specs.h"

namespace ds {
namespace {

using Names = std::set<std::string>;

float AreaOf(Shape shape) { return shape.width * shape.height; }

float TotalArea(const YoloHead& head) {
  float total = 0;
  for (const Shape anchor : head.anchors) total += AreaOf(anchor);
  return total;
}

void CheckAnchorOrder(const SpecEvidence& spec,
                      const std::vector<YoloHead>& heads, Reporter& report) {
  const auto rising = std::ranges::adjacent_find(heads, std::less(), TotalArea);
  if (rising == heads.end()) return;
  std::vector<Shape> anchors;
  for (const YoloHead& head : heads) {
    anchors.append_range(head.anchors);
  }
  const size_t first = rising - heads.begin();
  Finding& finding =
      spec.Report(report, spec.at->network[kAnchorFields[first]],
                  "{} has smaller anchors than {}", kAnchorFields[first],
                  kAnchorFields[first + 1]);
  finding.Grade(Severity::kWarning)
      .Does(Effect::kReport)
      .Hint("regroup the anchors by area");
  OfferEdits(finding,
             WriteAnchors(spec.spec, spec.at->network, anchors, heads.size()));
}

void CheckAnchors(const SpecEvidence& spec, Reporter& report) {
  const YoloConfig* yolo =
      spec.experiment ? std::get_if<YoloConfig>(&spec.experiment->detector)
                      : nullptr;
  if (!yolo) return;
  const Field& network = spec.at->network;
  const std::vector<YoloHead>& heads = yolo->heads;
  for (const char* name : {"small_anchor_shape", "small_grid_xy_extend"}) {
    if (heads.size() == 3 || !network[name].IsSet()) continue;
    spec.Report(report, network[name],
                "cspdarknet_tiny has two heads, and no use for {}", name)
        .Hint("remove it, or use cspdarknet_tiny_3l");
  }
  bool sound = true;
  for (size_t i = 0; i < heads.size(); ++i) {
    const Field field = network[kAnchorFields[i]];
    const size_t count = heads[i].anchors.size();
    if (count > 0 && count == heads[0].anchors.size()) continue;
    sound = false;
    if (count == 0 && field.IsSet()) {
      spec.Report(report, field,
                  "{} is not a list of pairs of positive numbers",
                  field.name());
    } else if (count > 0 && !heads[0].anchors.empty()) {
      spec.Report(report, field, "{} has {}, but {} has {}", field.name(),
                  Counted(count, "anchor"), kAnchorFields[0],
                  heads[0].anchors.size())
          .Hint("give each head as many");
    }
  }
  if (sound) CheckAnchorOrder(spec, heads, report);
}

// A place where DetectNet_v2 lists its classes.
struct ClassBlock {
  Field owner;
  std::string_view list;
  std::string_view name_field;

  std::vector<Field> NameFields() const {
    std::vector<Field> fields;
    for (const Field& entry : owner.All(list))
      fields.push_back(entry[name_field]);
    return fields;
  }

  Names AllNames() const {
    Names names;
    for (const Field& field : NameFields()) names.insert(field.Text());
    return names;
  }

  std::vector<Field> Outside(const Names& names) const {
    std::vector<Field> fields = NameFields();
    std::erase_if(fields, [&](const Field& field) {
      return names.contains(field.Text());
    });
    return fields;
  }

  std::string Title() const { return fmt::format("{}.{}", owner.name(), list); }
};

// `block` needs an entry for each of `classes`.
void CheckBlock(const SpecEvidence& spec, const ClassBlock& block,
                const Names& classes, const ClassBlock& witness,
                Reporter& report) {
  if (!block.owner.present()) return;
  std::vector<Field> lacking = witness.Outside(block.AllNames());
  Names seen;
  std::erase_if(lacking, [&](const Field& field) {
    return !classes.contains(field.Text()) || !seen.insert(field.Text()).second;
  });
  const std::vector<Field> extra = block.Outside(classes);
  for (const Field& name : lacking) {
    const bool renamed = lacking.size() == 1 && extra.size() == 1;
    Finding& finding =
        renamed ? spec.Report(report, extra[0], "{} has {} in place of {}",
                              block.Title(), SpecString(extra[0].Text()),
                              SpecString(name.Text()))
                : spec.Report(report, block.owner, "{} has no entry for {}",
                              block.Title(), SpecString(name.Text()));
    finding.Also(spec.spec.LocationOf(name), "the class is named here");
    if (renamed) OfferEdits(finding, spec.spec.Edit(extra[0], name.Text()));
  }
}

// The mapping against the cost function, which fixes the network's classes.
// Where they differ, the rasterizer's block shows which of the two is stale.
// Returns the classes that the spec seems to mean.
Names CheckMappingAgainstCost(const SpecEvidence& spec,
                              const ClassBlock& mapping, const ClassBlock& cost,
                              const Names& witnessed, Reporter& report) {
  Names classes = cost.AllNames();
  const std::vector<Field> untrained = mapping.Outside(classes);
  const std::vector<Field> unfed = cost.Outside(mapping.AllNames());
  if (!untrained.empty() && !unfed.empty()) {
    const bool cost_is_stale = witnessed.contains(untrained[0].Text());
    const Field& stale = cost_is_stale ? unfed[0] : untrained[0];
    const Field& right = cost_is_stale ? untrained[0] : unfed[0];
    Finding& finding = spec.Report(
        report, stale, "{} has {}, but {} has {}",
        (cost_is_stale ? cost : mapping).Title(), SpecString(stale.Text()),
        (cost_is_stale ? mapping : cost).Title(), SpecString(right.Text()));
    finding.Also(spec.spec.LocationOf(right), "the other name");
    if (untrained.size() + unfed.size() == 2) {
      OfferEdits(finding, spec.spec.Edit(stale, right.Text()));
    }
    return cost_is_stale ? mapping.AllNames() : classes;
  }
  for (const Field& name : untrained) {
    spec.Report(report, name,
                "{} has no entry for {}, so its boxes are dropped",
                cost.Title(), SpecString(name.Text()))
        .Grade(Severity::kWarning)
        .Does(Effect::kMend);
  }
  for (const Field& name : unfed) {
    spec.Report(report, name, "no class is mapped to {}, so its AP will be 0",
                SpecString(name.Text()))
        .Grade(Severity::kWarning)
        .Does(Effect::kReport);
  }
  return classes;
}

void CheckDetectNetClasses(const SpecEvidence& spec, Reporter& report) {
  const Field root = spec.spec.root();
  const ClassBlock mapping = {spec.at->data, "target_class_mapping", "value"};
  const ClassBlock cost = {root["cost_function_config"], "target_classes",
                           "name"};
  const ClassBlock others[] = {
      {root["bbox_rasterizer_config"], "target_class_config", "key"},
      {root["postprocessing_config"], "target_class_config", "key"},
      {root["evaluation_config"], "minimum_detection_ground_truth_overlap",
       "key"},
      {root["evaluation_config"], "evaluation_box_config", "key"}};
  if (mapping.AllNames().empty() || cost.AllNames().empty()) return;
  Names seen;
  for (const Field& name : cost.NameFields()) {
    if (seen.insert(name.Text()).second) continue;
    spec.Report(report, name, "{} has {} twice", cost.Title(),
                SpecString(name.Text()));
  }
  const Names classes = CheckMappingAgainstCost(spec, mapping, cost,
                                                others[0].AllNames(), report);
  for (const ClassBlock& block : others) {
    CheckBlock(spec, block, classes, classes == seen ? cost : mapping, report);
  }
}

// Each of `names` must be one of `classes`.
void CheckKnown(const SpecEvidence& spec, const std::vector<Field>& names,
                const Names& classes, std::string_view source,
                Reporter& report) {
  for (const Field& name : names) {
    if (classes.contains(name.Text())) continue;
    spec.Report(report, name, "{} is not among {}", SpecString(name.Text()),
                source);
  }
}

void CheckClassWeights(const SpecEvidence& spec, Reporter& report) {
  const std::vector<std::string>& classes = spec.experiment->classes;
  for (const Field& entry :
       spec.spec.root()["class_weighting_config"].All("class_weighting")) {
    if (std::ranges::contains(classes, LowerCase(entry["key"].Text())))
      continue;
    spec.Report(report, entry["key"],
                "no class is mapped to {}, so its weight does nothing",
                SpecString(entry["key"].Text()))
        .Grade(Severity::kWarning)
        .Does(Effect::kReport);
  }
}

void CheckDsnetClasses(const SpecEvidence& spec, Reporter& report) {
  const std::vector<std::string>& classes = spec.experiment->classes;
  CheckKnown(
      spec,
      ClassBlock{spec.at->data, "target_class_mapping", "value"}.NameFields(),
      {classes.begin(), classes.end()}, "the classes of dsnet_config", report);
}

void CheckInferenceClasses(const SpecEvidence& spec, Reporter& report) {
  const Field handler = spec.spec.root()["bbox_handler_config"];
  const std::vector<Field> names =
      spec.spec.root()["inferencer_config"].All("target_classes");
  Names classes;
  for (const Field& name : names) classes.insert(name.Text());
  CheckKnown(spec, handler.All("postproc_classes"), classes,
             "the target_classes", report);
  const Names handled =
      ClassBlock{handler, "classwise_bbox_handler_config", "key"}.AllNames();
  if (!handler.present() || handled.contains("default")) return;
  CheckKnown(spec, names, handled, "the keys of classwise_bbox_handler_config",
             report);
}

void CheckModifierClasses(const SpecEvidence& spec, Reporter& report) {
  const Field block = spec.spec.root()["sample_modifier_config"];
  const Names classes =
      ClassBlock{block, "source_to_target_class_mapping", "value"}.AllNames();
  for (const char* list :
       {"filter_samples_containing_only", "dominant_target_classes"}) {
    CheckKnown(spec, block.All(list), classes,
               "the values of source_to_target_class_mapping", report);
  }
}

void CheckClasses(const SpecEvidence& spec, Reporter& report) {
  const SpecKind kind = spec.spec.kind;
  if (kind == SpecKind::kDetectNet) CheckDetectNetClasses(spec, report);
  if (kind == SpecKind::kYolo) CheckClassWeights(spec, report);
  if (kind == SpecKind::kDsnet) CheckDsnetClasses(spec, report);
  if (kind == SpecKind::kInference) CheckInferenceClasses(spec, report);
  if (kind == SpecKind::kConversion) CheckModifierClasses(spec, report);
}

void CheckSchedule(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment) return;
  const Field root = spec.spec.root();
  const auto check = [&](const Field& low, const Field& high) -> Finding* {
    if (!low.IsSet() || !high.IsSet() || low.Number() <= high.Number())
      return nullptr;
    return &spec.Report(report, low, "{} ({}) is above {} ({})", low.name(),
                        low.Text(), high.name(), high.Text())
                .Also(spec.spec.LocationOf(high), high.name());
  };
  if (const std::optional<Field> schedule =
          root["training_config.learning_rate"].Chosen()) {
    check((*schedule)["min_learning_rate"], (*schedule)["max_learning_rate"]);
    if (schedule->Knows("annealing"))
      check((*schedule)["soft_start"], (*schedule)["annealing"]);
  }
  // A run that was shortened from the command line is short on purpose.
  const Field epochs = root["training_config.num_epochs"];
  if (epochs.span().line == 0) return;
  for (const char* path : {"training_config.checkpoint_interval",
                           "evaluation_config.first_validation_epoch"}) {
    Finding* late = root.Knows(path) ? check(root[path], epochs) : nullptr;
    if (!late) continue;
    late->Grade(Severity::kWarning)
        .Does(Effect::kReport)
        .Hint("lower it, or only the last epoch is saved and validated");
  }
}

}  // namespace

extern const Rule kAnchorsMalformed = {
    .name = "anchors-malformed",
    .why =
        "TAO evaluates an anchor string as Python, and fails late on bad "
        "brackets, sizes or counts. Big anchors belong to the coarse head.",
    .hint =
        "write \"[(width, height), (width, height), ...]\"; `dsprep anchors` "
        "prints the lines",
    .effect = Effect::kStop,
    .unsafe_fix = "regroup the anchors by area",
    .check_spec = CheckAnchors,
};

extern const Rule kClassConfigMismatch = {
    .name = "class-config-mismatch",
    .why =
        "DetectNet_v2 names each class in six places, and other specs in "
        "two. One name left from a sample gives a bare assertion or an AP of "
        "0.",
    .hint = "spell each class alike in every block",
    .effect = Effect::kStop,
    .unsafe_fix = "rename the one class that differs",
    .check_spec = CheckClasses,
};

extern const Rule kScheduleOrder = {
    .name = "schedule-order",
    .why =
        "The warm-up must end before annealing starts, the lowest rate must "
        "not exceed the highest, and a checkpoint should come before the end.",
    .hint = "put the two values in order",
    .effect = Effect::kStop,
    .check_spec = CheckSchedule,
};

}  // namespace ds
