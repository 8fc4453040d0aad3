// A spec, an override of one, or a string of anchors.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "formats/spec/anchor_text.h"
#include "formats/spec/lower.h"
#include "formats/spec/overrides.h"
#include "formats/spec/parser.h"
#include "formats/spec/read_spec.h"
#include "tests/fuzz/edits.h"
#include "tests/fuzz/target.h"
#include "tests/support/sample_specs.h"

namespace ds {
namespace {

// The first byte picks one.
enum Input : char { kSpec, kOverrides, kAnchors, kInputCount };

constexpr char kEveryForm[] = R"(coco_config: < root_directory_path:'/a' "\x62";
  img_dir_names: ["a", “b”], annotation_files = "c" num_shards 0x10 > # Note.
sample_modifier_config {
  minimum_target_class_imbalance [{key: 'a' value: -2f}, {key: 'a' value: .5}]
})";

constexpr char kSomeOverrides[] = R"(training_config.num_epochs=3
dataset_config.data_sources[1].tfrecords_path=rec/*
dataset_config.target_class_mapping[a.b]='c'
training_config.regularizer={type: L2}
yolov4_config.freeze_blocks=[0, 1]
augmentation_config.hue=)";

std::vector<std::string> Seeds() {
  const auto seed = [](Input input, const std::string& text) {
    return static_cast<char>(input) + text;
  };
  return {seed(kSpec, YoloSpecText()),
          seed(kSpec, Tlt2YoloSpecText()),
          seed(kSpec, DetectNetSpecText()),
          seed(kSpec, DsnetSpecText()),
          seed(kSpec, ConversionSpecText()),
          seed(kSpec, InferenceSpecText()),
          seed(kSpec, kEveryForm),
          seed(kOverrides, kSomeOverrides),
          seed(kAnchors, "[(114.94, 60.67), [1e2, +3]]")};
}

// Returns whether every value is of its field's type.
bool CheckNode(const Spec& spec, const SpecNode& node) {
  CheckWithin(spec.text, node.name);
  CheckWithin(spec.text, node.value);
  const Field field(node);
  if (node.schema->type == FieldType::kBlock) {
    CheckAndApply(spec.text, spec.Append(field, "a: 1"));
  } else {
    DS_CHECK(!std::isnan(field.Number()));
  }
  bool well_typed = node.well_typed;
  for (const SpecNode& child : node.children) {
    well_typed &= CheckNode(spec, child);
  }
  return well_typed;
}

// A run's spec.txt is printed so, and must repeat the run.
void CheckPrinting(const Spec& spec) {
  Spec again = {.text = PrintSpec(spec), .kind = spec.kind};
  again.tree = ParseBlock(SchemaOf(spec.kind), "", again.text, again.problems);
  DS_CHECK(again.problems.empty() && PrintSpec(again) == again.text);
}

// Lowering takes any tree, faults and all.
void Lower(Spec& spec) {
  if (spec.kind == SpecKind::kConversion) LowerConversion(spec);
  if (spec.kind == SpecKind::kInference) LowerInference(spec);
  if (!IsExperiment(spec.kind)) return;
  const Experiment experiment = LowerExperiment(spec);
  DS_CHECK(experiment.evaluation.classes.size() == experiment.classes.size());
  for (const auto& overrides : std::array{SizeOverrides(spec, {320, 256}),
                                          WeightsOverrides(spec, "none")}) {
    for (const std::string& assignment : overrides) {
      DS_CHECK(ApplyOverride(assignment, spec).ok());
    }
  }
}

absl::Status ReadSpecBytes(std::string_view bytes) {
  ASSIGN_OR_RETURN(std::string text, DecodeText(std::string(bytes)));
  ASSIGN_OR_RETURN(Spec spec, ParseSpec("spec.txt", std::move(text)));
  absl::Status fault;
  for (const Problem& problem : spec.problems) {
    CheckAndApply(spec.text, problem.mend);
    if (!problem.understood) fault.Update(problem.status);
  }
  if (CheckNode(spec, spec.tree) && fault.ok()) CheckPrinting(spec);
  Lower(spec);
  return fault;
}

// One on each line.
absl::Status ReadOverrides(std::string_view text) {
  static const Spec original = ParseSpec("spec.txt", YoloSpecText()).value();
  Spec spec = original;
  while (!text.empty()) RETURN_IF_ERROR(ApplyOverride(TakeLine(text), spec));
  DS_CHECK(CheckNode(spec, spec.tree));
  Lower(spec);
  return absl::OkStatus();
}

absl::Status ReadAnchors(std::string_view text) {
  const std::vector<Shape> anchors = ParseAnchors(text);
  if (anchors.empty()) return BadInput({}, "no anchors");
  DS_CHECK(std::ranges::all_of(anchors, [](Shape anchor) {
    return anchor.width > 0 && anchor.height > 0 &&
           std::isfinite(anchor.width * anchor.height);
  }));
  return absl::OkStatus();
}

absl::Status Read(std::string_view bytes) {
  if (bytes.empty()) return BadInput({}, "no byte picks a parser");
  const int input = static_cast<unsigned char>(bytes[0]) % kInputCount;
  bytes.remove_prefix(1);
  if (input == kSpec) return ReadSpecBytes(bytes);
  return input == kOverrides ? ReadOverrides(bytes) : ReadAnchors(bytes);
}

}  // namespace

extern const FuzzTarget kSpecsTarget = {"specs", Seeds, Read};

}  // namespace ds
