#include "train/tasks/audit.h"

#include <algorithm>

#include "base/console.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/audit/suspects.h"
#include "train/eval/evaluator.h"
#include "train/eval/selection.h"
#include "train/pretrained/open_model.h"
#include "train/run/predict.h"
#include "validate/linter.h"
#include "validate/output/html.h"
#include "validate/output/print.h"

namespace ds {
namespace {

constexpr size_t kPicturesPerRule = 60;
constexpr double kWeakMap50 = 0.5;

void Report(const Suspect& suspect, const Evidence& evidence, Linter& linter) {
  const auto& [kind, sample, object, detection, suspicion] = suspect;
  const std::string& name = evidence.dataset.classes[detection.label];
  const auto [left, top, right, bottom] = detection.box;
  const std::string seen = fmt::format(
      "the model sees {} at [{:.0f} {:.0f} {:.0f} {:.0f}] with a score of "
      "{:.2f}",
      name, left, top, right, bottom, detection.score);
  const auto report = [&](std::string_view rule) {
    return linter.Report(rule, &evidence);
  };
  Finding& finding =
      kind == Suspect::Kind::kUnlabelled
          ? report("object-unlabelled")
                .On(*sample, "{}, and no box is there", seen)
      : kind == Suspect::Kind::kWrongClass
          ? report("object-wrong-class")
                .On(*sample, *object, "the box says {}, but {}",
                    evidence.ClassOf(*object), seen)
          : report("box-loose")
                .On(*sample, *object,
                    "{}, and the box has an IoU of {:.2f} with that", seen,
                    Iou(sample->BoxOf(*object), detection.box));
  finding.sighting = {detection.box, name, suspicion};
}

absl::Status Present(std::vector<Finding> findings, const Evidence& evidence,
                     const AuditOptions& options) {
  Summary summary;
  summary.Add(evidence.dataset);
  for (const Finding& finding : findings) summary.Add(finding);
  const Dataset* const dataset = &evidence.dataset;
  const std::string page = FindingsAsHtml(
      fmt::format("dstrain audit: {}", NameOf(AbsolutePath(options.source))),
      findings, summary, {&dataset, 1}, kPicturesPerRule);
  // People get a ranking for each rule, and programs one of all.
  if (options.format != "text") {
    std::ranges::stable_sort(findings, std::greater(), [](const Finding& it) {
      return it.sighting->suspicion;
    });
  }
  RETURN_IF_ERROR(PrintFindings(findings, summary, evidence.context,
                                options.format, options.all));
  RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(options.report))));
  RETURN_IF_ERROR(ReplaceFile(options.report, page));
  Notice("The pictures are in {}.", options.report);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunAudit(const AuditOptions& options) {
  RETURN_IF_ERROR(CheckReportName(options.report));
  ASSIGN_OR_RETURN(const Model model, OpenModel(options.model_path, nullptr));
  ASSIGN_OR_RETURN(Dataset dataset,
                   OpenDataset(options.source, options.source_options));
  RETURN_IF_ERROR(KeepSplit(options.split, dataset));
  ASSIGN_OR_RETURN(Settings settings, FindSettings(options.source));
  Linter linter(std::move(settings), {});
  Evidence& evidence = linter.CheckDataset(std::move(dataset));
  GateOptions gate = options.gate;
  gate.mended_by_command.emplace_back("split-*");
  ASSIGN_OR_RETURN(const Account account, Admit(linter, gate));
  for (const std::string& line : account.Lines()) PrintNotice(line);
  RETURN_IF_ERROR(AdoptClasses(model.classes, {}, evidence.dataset));

  ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  ASSIGN_OR_RETURN(const std::vector<Detections> detections,
                   Predict(model, evidence.dataset, device));
  if (const double map50 = Score(evidence.dataset, detections).map50();
      map50 < kWeakMap50) {
    Notice(
        "With an mAP50 of {:.2f} on these labels, the model is too weak to "
        "vouch for them: it misses faults, and blames labels for its own. "
        "Train it for longer.",
        map50);
  }
  for (const Suspect& suspect : FindSuspects(evidence.dataset, detections))
    Report(suspect, evidence, linter);
  ASSIGN_OR_RETURN(std::vector<Finding> findings, linter.TakeFindings());
  return Present(std::move(findings), evidence, options);
}

}  // namespace ds
