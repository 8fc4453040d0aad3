#include "train/tasks/train.h"
#include "train/data/loader.h"

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/detectors/detector.h"
#include "train/network/layer_table.h"
#include "train/pretrained/starting_model.h"
#include "train/run/learner.h"
#include "train/run/memory_plan.h"
#include "train/run/results_folder.h"
#include "train/run/trainer.h"

namespace ds {
namespace {

// The checkpoint that resume_model_path names, or a run at step 0.
absl::StatusOr<Checkpoint> FirstCheckpoint(const Experiment& experiment,
                                           const RunIdentity& identity) {
  const StartConfig& start = experiment.training.start;
  if (start.kind != StartConfig::Kind::kResume) {
    ASSIGN_OR_RETURN(Model model, StartingModel(experiment));
    return Checkpoint{.model = std::move(model)};
  }
  absl::StatusOr<Checkpoint> loaded = LoadCheckpoint(start.path);
  if (!loaded.ok() && HintOf(loaded.status()).empty()) {
    return WithHint(loaded.status(),
                    "only a file in the checkpoints/ of a dstrain run resumes; "
                    "--weights starts a new run from TAO's .hdf5");
  }
  ASSIGN_OR_RETURN(Checkpoint checkpoint, std::move(loaded));
  if (const std::string change =
          Difference(checkpoint.state.identity, identity);
      !change.empty()) {
    return WithHint(
        BadInput({start.path}, "this checkpoint is of another run: {}", change),
        "undo the change, or start a new run from its weights with "
        "pretrain_model_path");
  }
  checkpoint.state.best_score = -1;  // That model is in the other run's folder.
  return checkpoint;
}

absl::StatusOr<std::string> TrainIn(ResultsFolder& folder,
                                    const TrainingInput& input,
                                    const RunIdentity& identity,
                                    const TrainOptions& options,
                                    StatusLog& status) try {
  const Experiment& experiment = input.experiment;
  ASSIGN_OR_RETURN(Device device, OpenDevice(options.device));
  device = device.ForBitDepth(experiment.input.bit_depth);
  if (!folder.checkpoint) {
    ASSIGN_OR_RETURN(folder.checkpoint, FirstCheckpoint(experiment, identity));
  }
  Checkpoint& start = *folder.checkpoint;
  if (start.state.step > StepsPerEpoch(input) * experiment.training.epochs) {
    return WithHint(
        BadInput({folder.path}, "the run in this folder is past {} already",
                 Counted(experiment.training.epochs, "epoch")),
        "for a shorter run, choose another folder with -r");
  }
  const uint64_t start_hash = start.state.identity.start_hash;
  start.state.identity = identity;
  if (identity.start_hash == 0) start.state.identity.start_hash = start_hash;
  // A resumed run keeps its slices, on which its course depends.
  ASSIGN_OR_RETURN(
      const MemoryPlan memory,
      PlanMemory(input, start.model.graph, device.precision, RoomOn(device),
                 std::min(start.state.slice, options.max_slice)));
  start.state.slice = memory.slice;
  RETURN_IF_ERROR(
      ReplaceFile(JoinPath(folder.path, "spec.txt"), identity.spec));

  if (options.verbose) {
    PrintNotice(LayerTable(start.model.graph, experiment.input.size,
                           FreezingOf(experiment)));
  }
  Notice(
      "Training {} parameters at {} on {}: {} to learn from, {} to validate.",
      WithCommas(CountParameters(start.model.graph)),
      ToString(experiment.input.size), Describe(device),
      Counted(std::ssize(input.training.samples), "image"),
      WithCommas(std::ssize(input.validation.samples)));
  PrintNotice(Describe(memory));
  if (start.state.step > 0) Notice("Going on from {}.", start.path);
  ASSIGN_OR_RETURN(std::string model,
                   Train(input,
                         {.results = folder.path,
                          .device = device,
                          .cache_bytes = memory.cache_bytes,
                          .max_steps = options.max_steps,
                          .time_limit_s = options.time_limit_s},
                         std::move(start), status));
  if (options.model_name.empty()) return model;
  std::string copy =
      JoinPath(FolderOf(model),
               fmt::format("{}.safetensors", NameOf(options.model_name)));
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(model));
  RETURN_IF_ERROR(ReplaceFile(copy, bytes));
  return copy;
} catch (const std::exception& error) {
  return StatusOf(error);
}

}  // namespace

absl::Status RunTrain(const TrainOptions& options) {
  ASSIGN_OR_RETURN(const TrainingInput input, LoadTrainingInput(options.spec));
  ASSIGN_OR_RETURN(const RunIdentity identity, IdentityOf(input));
  ASSIGN_OR_RETURN(
      ResultsFolder folder,
      OpenResultsFolder(options.results, std::string(StemOf(options.spec.path)),
                        identity));
  Notice("Results go to {}.", folder.path);
  ASSIGN_OR_RETURN(StatusLog status,
                   StatusLog::Start(folder.path, "Starting training."));
  const absl::StatusOr<std::string> model =
      TrainIn(folder, input, identity, options, status);
  RETURN_IF_ERROR(
      status.Finish(model.status(), "Training finished successfully."));
  Notice("Results are in {}.", folder.path);
  fmt::print("{}\n", *model);
  return absl::OkStatus();
}

}  // namespace ds
