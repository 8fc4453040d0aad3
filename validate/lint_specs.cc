#include "validate/lint_specs.h"

#include <algorithm>
#include <utility>

#include "base/paths.h"
#include "base/text.h"
#include "formats/spec/read_spec.h"
#include "validate/specs/conversion_data.h"
#include "validate/specs/experiment_data.h"
#include "validate/specs/named_paths.h"

namespace ds {
namespace {

using Specs = std::vector<std::unique_ptr<SpecEvidence>>;

// A training and a retraining spec usually name the same data. Its samples
// are then checked once.
Evidence* FindSameData(const SpecEvidence& spec, const Dataset& dataset,
                       const Specs& earlier) {
  const auto same_sample = [](const Sample& a, const Sample& b) {
    return a.label_path == b.label_path && a.image.path == b.image.path &&
           a.split == b.split;
  };
  for (const auto& other : earlier) {
    if (other->data && other->spec.kind == spec.spec.kind &&
        other->source_classes == spec.source_classes &&
        other->data->dataset.classes == dataset.classes &&
        std::ranges::equal(other->data->dataset.samples, dataset.samples,
                           same_sample)) {
      return other->data;
    }
  }
  return nullptr;
}

absl::Status Open(SpecEvidence& spec, SpecScope scope, const Specs& earlier,
                  Linter& linter) {
  if (scope == SpecScope::kSpecAlone) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::vector<Mount> mounts,
                   ReadMounts(linter.context().mounts));
  NamedPaths paths(spec, std::move(mounts));
  std::optional<Dataset> dataset;
  if (spec.experiment) {
    ASSIGN_OR_RETURN(dataset, OpenExperimentData(spec, scope, paths));
    paths.FindModel(spec.at->weights);
  } else if (spec.conversion) {
    ASSIGN_OR_RETURN(dataset, OpenConversionData(spec, scope, paths));
  } else if (spec.spec.kind == SpecKind::kInference) {
    paths.FindModel(spec.spec.root()["inferencer_config.tlt_config.model"]);
  }
  paths.ReportMissing();
  if (!dataset) return absl::OkStatus();
  spec.data = FindSameData(spec, *dataset, earlier);
  if (spec.data) return absl::OkStatus();
  // What is converted may be read by TAO. What is trained on is read by us.
  spec.data = &linter.CheckDataset(*std::move(dataset),
                                   /*for_tao=*/spec.conversion.has_value());
  spec.data->has_mixed_formats = spec.source_formats.size() > 1;
  return absl::OkStatus();
}

// Until its records exist, a training spec is checked against the data that a
// conversion would put into them. That data has been linted already.
void BorrowData(SpecEvidence& spec) {
  if (!spec.experiment || spec.data || spec.at->training_sources.size() != 1)
    return;
  const auto related = spec.ConversionsOf(spec.at->training_sources.front());
  if (related.size() != 1 || !related.front()->data) return;
  const Evidence& lent = *related.front()->data;
  spec.source_classes.clear();
  Dataset dataset =
      AsConverted(*spec.experiment, lent.dataset, spec.source_classes);
  for (Sample& sample : dataset.samples) sample.split = kTrainSplit;
  spec.borrowed = std::make_unique<Evidence>(std::move(dataset), lent.context);
  spec.data = spec.borrowed.get();
}

void Check(const SpecEvidence& spec, Linter& linter) {
  for (const auto* problems : {&spec.spec.problems, &spec.problems}) {
    for (const Problem& problem : *problems)
      linter.Report(problem.rule).Add(problem);
  }
  linter.CheckSpec(spec);
}

}  // namespace

SpecEvidence::SpecEvidence(Spec source) : spec(std::move(source)) {
  if (IsExperiment(spec.kind)) {
    experiment = LowerExperiment(spec);
    at.emplace(spec);
  } else if (spec.kind == SpecKind::kConversion) {
    conversion = LowerConversion(spec);
  }
}

Problem& SpecEvidence::AddProblem(std::string_view rule, const Field& field,
                                  const std::string& cause,
                                  std::string_view hint) {
  return problems.emplace_back(Problem{
      rule, WithHint(BadInput(spec.LocationOf(field), "{}", cause), hint)});
}

Problem& SpecEvidence::AddMended(std::string_view rule, const Field& field,
                                 const std::string& cause,
                                 std::string_view meant) {
  Problem& problem =
      AddProblem(rule, field, cause, "write " + SpecString(meant));
  problem.mend = spec.Edit(field, meant);
  problem.mend_is_safe = problem.understood = true;
  return problem;
}

std::vector<const SpecEvidence*> SpecEvidence::ConversionsOf(
    const Field& source) const {
  std::vector<const SpecEvidence*> related;
  const Field images = source["image_directory_path"];
  if (!source["tfrecords_path"].IsSet() || !images.IsSet()) return related;
  for (const SpecEvidence* other : conversions) {
    if (other->spec.root()["kitti_config.root_directory_path"].IsSet() &&
        IsWithin(NormalPath(images.Text()),
                 NormalPath(other->conversion->root))) {
      related.push_back(other);
    }
  }
  // One whose root is that very folder leaves no doubt.
  const auto is_outer = [&](const SpecEvidence* other) {
    return NormalPath(other->conversion->root) != NormalPath(images.Text());
  };
  if (!std::ranges::all_of(related, is_outer)) std::erase_if(related, is_outer);
  return related;
}

void OfferEdits(Finding& finding, std::vector<TextEdit> edits, bool safe) {
  if (!edits.empty()) finding.Offer({.safe = safe, .edits = std::move(edits)});
}

bool IsSpecFile(const std::string& path) { return ReadSpec(path).ok(); }

absl::Status LintSpecs(const std::vector<std::string>& paths,
                       const FileView& files, Linter& linter) {
  Specs specs;
  std::vector<const SpecEvidence*> conversions;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(
        Spec spec, ParseSpec(path, RunContext{.files = &files}.ReadText(path)));
    auto evidence = std::make_unique<SpecEvidence>(std::move(spec));
    evidence->files = &files;
    RETURN_IF_ERROR(Open(*evidence, SpecScope::kAll, specs, linter));
    if (evidence->conversion) conversions.push_back(evidence.get());
    specs.push_back(std::move(evidence));
  }
  for (const auto& evidence : specs) {
    evidence->conversions = conversions;
    BorrowData(*evidence);
    Check(*evidence, linter);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<SpecEvidence>> LintSpec(
    Spec spec, SpecScope scope, Linter& linter,
    std::shared_ptr<Dataset> opened) {
  auto evidence = std::make_unique<SpecEvidence>(std::move(spec));
  evidence->opened = std::move(opened);
  RETURN_IF_ERROR(Open(*evidence, scope, {}, linter));
  Check(*evidence, linter);
  return evidence;
}

}  // namespace ds
