#include "validate/training_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/console.h"
#include "base/text.h"
#include "formats/dataset/split.h"
#include "formats/spec/overrides.h"
#include "formats/spec/read_spec.h"
#include "validate/gate.h"
#include "validate/lint_specs.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

constexpr double kHeldOutPercent = 10;
constexpr std::string_view kWaivedHint =
    "`dslint --select '*'` says why, whatever dslint.toml ignores";

// A spec that has passed the gate.
struct Admitted {
  std::unique_ptr<Linter> linter;  // It owns the data.
  std::unique_ptr<SpecEvidence> evidence;
  Spec resolved;
};

std::vector<std::string> OverridesOf(const SpecRequest& request,
                                     const Spec& spec) {
  if (!IsExperiment(spec.kind)) return request.overrides;
  std::vector<std::string> overrides;
  const auto add = [&](const std::vector<std::string>& more) {
    overrides.append_range(more);
  };
  if (!request.weights.empty()) add(WeightsOverrides(spec, request.weights));
  if (request.size) add(SizeOverrides(spec, *request.size));
  if (request.epochs)
    add({fmt::format("training_config.num_epochs={}", *request.epochs)});
  add(request.overrides);
  return overrides;
}

absl::StatusOr<Spec> ChosenSpec(const SpecRequest& request) {
  Spec spec = {.path = request.path, .kind = SpecKind::kDsnet};
  spec.tree.schema = &SchemaOf(spec.kind);
  for (const std::string& assignment : request.chosen) {
    RETURN_IF_ERROR(ApplyOverride(assignment, spec));
  }
  return spec;
}

absl::StatusOr<Spec> ReadRequest(const SpecRequest& request,
                                 bool (*fits)(SpecKind),
                                 std::string_view wanted) {
  ASSIGN_OR_RETURN(Spec spec, request.chosen.empty() ? ReadSpec(request.path)
                                                     : ChosenSpec(request));
  // The rules refuse an unsupported spec in better words.
  if (spec.kind == SpecKind::kUnsupported) return spec;
  if (!fits(spec.kind)) {
    const std::string_view found = IsExperiment(spec.kind) ? "`dstrain train`"
                                   : spec.kind == SpecKind::kInference
                                       ? "`dstrain inference`"
                                       : "`dsprep dataset_convert`";
    return BadInput({spec.path}, "expected a {} spec, but this one is for {}",
                    wanted, found);
  }
  for (const std::string& assignment : OverridesOf(request, spec)) {
    RETURN_IF_ERROR(ApplyOverride(assignment, spec));
  }
  return spec;
}

// A model that exists already has no use for what started its training.
absl::StatusOr<Spec> ReadWithoutStart(const SpecRequest& request) {
  ASSIGN_OR_RETURN(Spec spec, ReadRequest(request, IsExperiment, "training"));
  if (!IsExperiment(spec.kind)) return spec;
  for (const std::string& assignment : WeightsOverrides(spec, "none")) {
    RETURN_IF_ERROR(ApplyOverride(assignment, spec));
  }
  return spec;
}

// Of the data alone: each fault of the spec has had a notice of its own.
void PrintAccount(Account account, const SpecEvidence& evidence) {
  for (const std::vector<const Rule*>& rules :
       {SpecRules(), ExperimentRules()}) {
    for (const Rule* rule : rules)
      account.mended.erase(std::string(rule->name));
  }
  for (const Problem& problem : evidence.problems)
    account.mended.erase(std::string(problem.rule));
  for (const std::string& line : account.Lines()) PrintNotice(line);
}

absl::StatusOr<Admitted> Pass(Spec spec, const SpecRequest& request,
                              SpecScope scope, const GateOptions& options) {
  ASSIGN_OR_RETURN(Settings settings, FindSettings(request.path));
  Admitted admitted;
  admitted.linter = std::make_unique<Linter>(
      std::move(settings), RunContext{.mounts = request.mounts});
  ASSIGN_OR_RETURN(
      admitted.evidence,
      LintSpec(std::move(spec), scope, *admitted.linter, request.opened));
  ASSIGN_OR_RETURN(Account account, Admit(*admitted.linter, options));
  PrintAccount(std::move(account), *admitted.evidence);

  // What runs is lowered from the very text that is kept to repeat the run.
  const SpecEvidence& evidence = *admitted.evidence;
  ASSIGN_OR_RETURN(
      admitted.resolved,
      ParseSpec(request.path, PrintSpec(evidence.spec, evidence.resolved)));
  return admitted;
}

void FindHarmless(const SpecNode& block, std::set<std::string_view>& names) {
  for (const SpecNode& node : block.children) {
    if (node.schema->harmless.empty()) {
      FindHarmless(node, names);
    } else if (Field(node).IsSet()) {
      names.insert(node.schema->name);
    }
  }
}

void MentionHarmless(const Spec& spec) {
  std::set<std::string_view> names;
  FindHarmless(spec.tree, names);
  if (!names.empty()) Notice("without effect here: {}", fmt::join(names, ", "));
}

absl::Status EnsureValidation(Dataset& dataset, uint64_t seed,
                              const std::string& path) {
  if (std::ranges::contains(dataset.samples, kValSplit, &Sample::split)) {
    return absl::OkStatus();
  }
  const int64_t held_out = HoldOut(dataset, kHeldOutPercent, seed);
  if (held_out == 0) {
    return WithHint(
        BadInput({path},
                 "there is no validation data, and none can be held out of {}",
                 Counted(dataset.samples.size(), "image")),
        "add different images, or name a validation source");
  }
  Notice("there is no validation data: holding out {} of {}",
         WithCommas(held_out), Counted(dataset.samples.size(), "image"));
  return absl::OkStatus();
}

void SettleDifficult(bool train_on_difficult, Sample& sample) {
  if (!train_on_difficult) {
    std::erase_if(sample.objects, [](const Object& object) {
      return object.difficult && !object.ignore;
    });
  }
  for (Object& object : sample.objects) object.difficult = false;
}

absl::StatusOr<TrainingInput> Divide(const Admitted& admitted,
                                     bool with_training) {
  const SpecEvidence& evidence = *admitted.evidence;
  const std::string& path = evidence.spec.path;
  // Both of these have been reported, unless the settings waive their rules.
  if (!evidence.data)
    return WithHint(BadInput({path}, "the data that it names was not found"),
                    kWaivedHint);
  Dataset& data = evidence.data->dataset;
  if (data.samples.empty())
    return WithHint(BadInput({path}, "its data has no images"), kWaivedHint);

  TrainingInput input = {LowerExperiment(admitted.resolved),
                         admitted.resolved.text};
  RETURN_IF_ERROR(EnsureValidation(data, input.experiment.seed, path));
  input.training = input.validation = {
      .format = data.format, .root = data.root, .classes = data.classes};
  for (Sample& sample : data.samples) {
    if (sample.split == kValSplit) {
      input.validation.samples.push_back(std::move(sample));
    } else if (with_training && sample.split == kTrainSplit) {
      const auto source = evidence.source_of.find(sample.label_path);
      input.source_of.push_back(
          source == evidence.source_of.end() ? 0 : source->second);
      SettleDifficult(input.experiment.data.train_on_difficult, sample);
      input.training.samples.push_back(std::move(sample));
    }
  }
  if (with_training && input.training.samples.empty()) {
    return WithHint(BadInput({path}, "its training data has no images"),
                    "name a source with images that are not in val or test");
  }
  return input;
}

}  // namespace

absl::StatusOr<TrainingInput> LoadTrainingInput(const SpecRequest& request) {
  ASSIGN_OR_RETURN(Spec spec, ReadRequest(request, IsExperiment, "training"));
  GateOptions options = request.gate;
  options.mended_by_command.emplace_back("split-empty");
  ASSIGN_OR_RETURN(const Admitted admitted,
                   Pass(std::move(spec), request, SpecScope::kAll, options));
  if (admitted.resolved.kind != SpecKind::kDsnet)
    MentionHarmless(admitted.resolved);
  return Divide(admitted, /*with_training=*/true);
}

absl::StatusOr<TrainingInput> LoadEvaluationInput(const SpecRequest& request) {
  ASSIGN_OR_RETURN(Spec spec, ReadWithoutStart(request));
  GateOptions options = request.gate;
  options.mended_by_command.insert(options.mended_by_command.end(),
                                   {"splits", "class-unused", "class-rare",
                                    "anchors-poor-fit", "difficult-excluded"});
  ASSIGN_OR_RETURN(
      const Admitted admitted,
      Pass(std::move(spec), request, SpecScope::kValidation, options));
  return Divide(admitted, /*with_training=*/false);
}

absl::StatusOr<Experiment> LoadExperiment(const SpecRequest& request) {
  ASSIGN_OR_RETURN(Spec spec, ReadWithoutStart(request));
  ASSIGN_OR_RETURN(
      const Admitted admitted,
      Pass(std::move(spec), request, SpecScope::kSpecAlone, request.gate));
  return LowerExperiment(admitted.resolved);
}

absl::StatusOr<Inference> LoadInference(const SpecRequest& request) {
  const auto fits = [](SpecKind kind) { return kind == SpecKind::kInference; };
  ASSIGN_OR_RETURN(Spec spec,
                   ReadRequest(request, fits, "DetectNet_v2 inference"));
  ASSIGN_OR_RETURN(
      const Admitted admitted,
      Pass(std::move(spec), request, SpecScope::kAll, request.gate));
  return LowerInference(admitted.resolved);
}

bool IsInferenceSpec(const std::string& path) {
  const absl::StatusOr<Spec> spec = ReadSpec(path);
  return spec.ok() && spec->kind == SpecKind::kInference;
}

absl::StatusOr<Conversion> LoadConversion(const SpecRequest& request) {
  const auto fits = [](SpecKind kind) { return kind == SpecKind::kConversion; };
  ASSIGN_OR_RETURN(Spec spec, ReadRequest(request, fits, "conversion"));
  ASSIGN_OR_RETURN(
      const Admitted admitted,
      Pass(std::move(spec), request, SpecScope::kListing, request.gate));
  Conversion conversion = LowerConversion(admitted.resolved);
  if (auto* kitti = std::get_if<KittiConversion>(&conversion.source)) {
    const auto& extensions = admitted.evidence->extensions;
    kitti->image_extension =
        extensions.size() == 1 ? extensions.begin()->first : "";
  }
  return conversion;
}

}  // namespace ds
