#include "train/tasks/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/console.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/status_log.h"
#include "train/compute/device.h"
#include "train/eval/detection_files.h"
#include "train/eval/evaluator.h"
#include "train/eval/selection.h"
#include "train/pretrained/open_model.h"
#include "train/report/pages.h"
#include "train/report/score_tables.h"
#include "train/report/status_lines.h"
#include "train/run/predict.h"
#include "train/tasks/trained_model.h"

namespace ds {
namespace {

struct Exam {
  Model model;      // Has no graph where the detections are given.
  Dataset dataset;  // With the model's classes, if it has any.
  // Without a spec there is no habit to keep, and the whole area is more exact.
  EvaluationConfig config = {.eleven_points = false};
};

absl::Status CheckUsage(const EvaluateOptions& options) {
  if (options.model_path.empty() && options.detections.empty()) {
    return WithHint(CannotRun("there is nothing to score"),
                    "name a model with -m, or a folder with --detections");
  }
  if (options.framework == "tensorrt") {
    return WithHint(CannotRun("TensorRT engines cannot be evaluated"),
                    "leave out --framework, and give -m the model that the "
                    "engine was exported from");
  }
  if (options.source.empty() && options.spec.path.empty()) {
    return WithHint(CannotRun("there are no images to evaluate on"),
                    "name a dataset, or a training spec with -e");
  }
  if (options.source.empty() && !options.split.empty()) {
    return WithHint(CannotRun("--split needs a dataset to choose from"),
                    "name one: dstrain evaluate DATASET -m MODEL --split test");
  }
  if (!options.source.empty() && options.use_training_set) {
    return WithHint(CannotRun("--use_training_set is for a spec's own data"),
                    "write --split train");
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> ModelFor(const EvaluateOptions& options,
                               const Experiment& experiment) {
  if (options.model_path.empty())
    return Model{experiment.classes, experiment.input, experiment.detector};
  return OpenModelWith(options.model_path, experiment, options.spec.path);
}

absl::StatusOr<Exam> PrepareFromSpec(const EvaluateOptions& options) {
  ASSIGN_OR_RETURN(TrainingInput input,
                   options.use_training_set
                       ? LoadTrainingInput(options.spec)
                       : LoadEvaluationInput(options.spec));
  ASSIGN_OR_RETURN(Model model, ModelFor(options, input.experiment));
  return Exam{
      std::move(model),
      std::move(options.use_training_set ? input.training : input.validation),
      input.experiment.evaluation};
}

absl::StatusOr<Exam> PrepareFromSource(const EvaluateOptions& options) {
  Exam exam;
  std::map<std::string, std::string> mapping;
  if (!options.spec.path.empty()) {
    ASSIGN_OR_RETURN(const Experiment experiment, LoadExperiment(options.spec));
    ASSIGN_OR_RETURN(exam.model, ModelFor(options, experiment));
    exam.config = experiment.evaluation;
    mapping = experiment.data.class_mapping;
  } else if (!options.model_path.empty()) {
    ASSIGN_OR_RETURN(exam.model, OpenModel(options.model_path, nullptr));
  }

  ASSIGN_OR_RETURN(exam.dataset,
                   OpenDataset(options.source, options.source_options));
  RETURN_IF_ERROR(KeepSplit(options.split, exam.dataset));
  GateOptions gate = options.spec.gate;
  gate.mended_by_command.emplace_back("split-*");
  ASSIGN_OR_RETURN(const Account account, Admit(exam.dataset, {}, gate));
  for (const std::string& line : account.Lines()) PrintNotice(line);
  if (exam.model.classes.empty()) return exam;
  RETURN_IF_ERROR(AdoptClasses(exam.model.classes, mapping, exam.dataset));
  return exam;
}

absl::Status WriteResults(const EvaluateOptions& options, const Exam& exam,
                          std::span<const Detections> detections,
                          const Scores& scores) {
  if (exam.config.plot_curves && !options.model_path.empty()) {
    ASSIGN_OR_RETURN(const std::string png, PrecisionPlot(scores));
    RETURN_IF_ERROR(ReplaceFile(
        JoinPath(FolderOf(options.model_path), "PR_curve.png"), png));
  }
  if (options.results_dir.empty()) return absl::OkStatus();
  const std::string page = ResultsPage(
      {.title =
           options.model_path.empty() ? options.detections : options.model_path,
       .subtitle = fmt::format(
           "Evaluated on {} of {}", Counted(std::ssize(detections), "image"),
           options.source.empty() ? options.spec.path : options.source),
       .classes = exam.dataset.classes,
       .scores = &scores,
       .predictions = Comparison(exam.dataset, detections).Render(scores)});
  const std::string stem = JoinPath(options.results_dir, "evaluation");
  RETURN_IF_ERROR(ReplaceFile(stem + ".json", ScoresJson(scores)));
  RETURN_IF_ERROR(ReplaceFile(stem + ".html", page));
  Notice("Wrote {0}.json and {0}.html", stem);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Detections>> DetectionsFor(
    const EvaluateOptions& options, const Exam& exam) {
  if (!options.detections.empty())
    return ReadDetections(options.detections, exam.dataset);
  ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  Notice("Evaluating {} on {}.",
         Counted(std::ssize(exam.dataset.samples), "image"), Describe(device));
  return Predict(exam.model, exam.dataset, device);
}

absl::Status Evaluate(const EvaluateOptions& options, StatusLog& status) {
  ASSIGN_OR_RETURN(const Exam exam, options.source.empty()
                                        ? PrepareFromSpec(options)
                                        : PrepareFromSource(options));
  ASSIGN_OR_RETURN(const std::vector<Detections> detections,
                   DetectionsFor(options, exam));
  const Scores scores =
      Score(exam.dataset, detections, exam.config, exam.model.input);

  const Dialect dialect = DialectOf(exam.model.detector);
  SetScores(scores, dialect, status);
  fmt::print("{}", options.json ? ScoresJson(scores)
                                : ApTable(scores, dialect) + '\n' +
                                      DetailTables(scores));
  return WriteResults(options, exam, detections, scores);
}

}  // namespace

absl::Status RunEvaluate(const EvaluateOptions& options) {
  RETURN_IF_ERROR(CheckUsage(options));
  ASSIGN_OR_RETURN(StatusLog status, StatusLog::Start(options.results_dir,
                                                      "Starting evaluation."));
  return status.Finish(Catching([&] { return Evaluate(options, status); }),
                       "Evaluation finished successfully.");
}

}  // namespace ds
