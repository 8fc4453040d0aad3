#include "train/tasks/train.h"

#include <algorithm>
#include <filesystem>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/shell.h"
#include "base/text.h"
#include "formats/records/held_shards.h"
#include "train/choose/source_request.h"
#include "train/data/loader.h"
#include "train/network/layer_table.h"
#include "train/pretrained/starting_model.h"
#include "train/run/health.h"
#include "train/run/learner.h"
#include "train/run/memory_plan.h"
#include "train/run/results_folder.h"
#include "train/run/self_check.h"
#include "train/run/trainer.h"

namespace ds {
namespace {

// What every rank needs before its first step.
struct Job {
  TrainingInput input;
  RunIdentity identity;
  Device device;
  Checkpoint start;
};

// For what is plainly neither a dataset nor a spec.
absl::Status CheckPath(const std::string& path) {
  constexpr char kNameOne[] =
      "name a dataset (its folder, data.yaml or COCO file) or a spec, as in "
      "`dstrain dataset/`";
  if (path.empty())
    return WithHint(CannotRun("there is nothing to train on"), kNameOne);
  if (std::error_code error; !std::filesystem::exists(path, error) && !error)
    return WithHint(BadInput({path}, "there is no such file or folder"),
                    kNameOne);
  if (!path.ends_with(".safetensors")) return absl::OkStatus();
  return WithHint(BadInput({path}, "this is a model"),
                  "give it to evaluate, inference or export with -m, or start "
                  "from it with `dstrain DATASET --weights MODEL`");
}

// `failure` is that of reading `path` as a dataset.
absl::Status WhyNoDataset(const std::string& path, absl::Status failure) {
  const std::string spec = JoinPath(path, "spec.txt");
  if (!IsFile(spec) || !IsFolder(JoinPath(path, "checkpoints"))) return failure;
  return WithHint(BadInput({path}, "this is a results folder"),
                  fmt::format("`dstrain {} -r {}` goes on with its run",
                              ShellQuoted(spec), ShellQuoted(path)));
}

absl::StatusOr<SpecRequest> RequestOf(const TrainOptions& options,
                                      Hardware hardware) {
  const SourceOptions& source = options.source;
  if (IsSource(options.spec.path)) {
    absl::StatusOr<SpecRequest> request =
        WithChoices(options.spec, source,
                    {.model = options.model,
                     .has_time_limit = options.time_limit_s.has_value(),
                     .cuda = hardware.cuda,
                     .ranks = hardware.ranks});
    if (request.ok()) return request;
    return WhyNoDataset(options.spec.path, request.status());
  }
  if (options.model.empty() && !source.format && !source.voc_origin &&
      (source.images + source.labels + source.names).empty())
    return options.spec;
  return WithHint(CannotRun("--model and the flags for reading go with a "
                            "dataset, and {} is not one",
                            options.spec.path),
                  "change a spec with --set");
}

absl::StatusOr<Job> LoadJob(const TrainOptions& options, Hardware hardware) {
  ASSIGN_OR_RETURN(const SpecRequest request, RequestOf(options, hardware));
  ASSIGN_OR_RETURN(TrainingInput input, LoadTrainingInput(request));
  HoldShardsOpen(input.training);
  HoldShardsOpen(input.validation);
  ASSIGN_OR_RETURN(RunIdentity identity, IdentityOf(input));
  return Job{std::move(input), std::move(identity)};
}

// The checkpoint that resume_model_path names, or a run at step 0.
absl::StatusOr<Checkpoint> FirstCheckpoint(const Job& job, const Ranks& ranks) {
  const StartConfig& start = job.input.experiment.training.start;
  if (start.kind != StartConfig::Kind::kResume) {
    ASSIGN_OR_RETURN(Model model, StartingModel(job.input.experiment));
    return Checkpoint{.model = std::move(model),
                      .state = {.first_ranks = ranks.count()}};
  }
  absl::StatusOr<Checkpoint> loaded = LoadCheckpoint(start.path);
  if (!loaded.ok() && HintOf(loaded.status()).empty()) {
    return WithHint(loaded.status(),
                    "only a file in the checkpoints/ of a dstrain run resumes; "
                    "--weights starts a new run from TAO's .hdf5");
  }
  ASSIGN_OR_RETURN(Checkpoint checkpoint, std::move(loaded));
  if (const std::string change =
          Difference(checkpoint.state.identity, job.identity);
      !change.empty()) {
    return WithHint(
        BadInput({start.path}, "this checkpoint is of another run: {}", change),
        "undo the change, or start a new run from its weights with "
        "pretrain_model_path");
  }
  checkpoint.state.best_score = -1;  // That model is in the other run's folder.
  return checkpoint;
}

// As in TAO the batch grows with the ranks, but only with those that started
// the run: later sittings share out the same batch.
absl::Status ScaleToRanks(TrainingConfig& config, int first_ranks,
                          const Ranks& ranks) {
  config.batch_size *= first_ranks;
  if (config.schedule.scales_with_devices) {
    config.schedule.min_rate *= first_ranks;
    config.schedule.max_rate *= first_ranks;
  }
  if (ranks.count() <= config.batch_size) return absl::OkStatus();
  return WithHint(
      CannotRun("this run's batch of {} cannot be shared among {} ranks",
                Counted(config.batch_size, "image"), ranks.count()),
      "go on with fewer, or start a new run with -r");
}

// The leader has all that the others must know; they read the files themselves.
struct Briefing {
  RunIdentity identity;
  bool cuda = false;
  std::string checkpoint;  // Empty for a new run.

  Briefing FromLeader(const Ranks& ranks) const {
    return {{ranks.GatherBytes(identity.spec).front(),
             ranks.Agree(identity.training_hash),
             ranks.Agree(identity.validation_hash),
             ranks.Agree(identity.start_hash)},
            ranks.Agree(cuda),
            ranks.GatherBytes(checkpoint).front()};
  }
};

void Announce(const Job& job, const MemoryPlan& memory, const Ranks& ranks,
              bool verbose) {
  const Experiment& experiment = job.input.experiment;
  const Graph& graph = job.start.model.graph;
  if (verbose)
    PrintNotice(
        LayerTable(graph, experiment.input.size, FreezingOf(experiment)));
  Notice(
      "Training {} parameters at {} on {}: {} to learn from, {} to validate.",
      WithCommas(CountParameters(graph)), ToString(experiment.input.size),
      Describe(job.device),
      Counted(std::ssize(job.input.training.samples), "image"),
      WithCommas(std::ssize(job.input.validation.samples)));
  const int first_ranks = job.start.state.first_ranks;
  if (ranks.count() > 1 || first_ranks > 1) {
    Notice("Batches of {}{} and rates up to {:g}, on {}.",
           experiment.training.batch_size,
           first_ranks == ranks.count() ? "" : ", as the run began,",
           experiment.training.schedule.max_rate,
           Counted(ranks.count(), "rank"));
  }
  PrintNotice(Describe(memory));
  if (job.start.state.step > 0) Notice("Going on from {}.", job.start.path);
}

// A resumed run keeps its slices, on which its course depends, unless half as
// much memory again is free as when they were set.
absl::StatusOr<MemoryPlan> PlanSlices(Job& job, const Team& team,
                                      int max_slice) {
  const Ranks& ranks = team.ranks();
  RunState& state = job.start.state;
  ranks.WaitForAll();  // So that all see the same free memory.
  const Room room = RoomOn(job.device, team.neighbours());
  const int64_t room_bytes =
      std::ranges::min(ranks.Gather(room.card.value_or(room.host)));
  if (room_bytes / 3 * 2 <= state.slice_room_bytes)
    max_slice = std::min(max_slice, state.slice);
  ASSIGN_OR_RETURN(
      const MemoryPlan plan,
      PlanMemory(job.input, job.start.model.graph, job.device.precision, room,
                 max_slice, ranks.count()));
  const int slice = std::ranges::min(ranks.Gather(plan.slice));
  if (slice != state.slice) state.slice_room_bytes = room_bytes;
  state.slice = slice;
  return plan;
}

// What all ranks do once they have their job.
absl::StatusOr<std::string> Work(Job& job, Team& team, Scribe& scribe,
                                 const TrainOptions& options) {
  if (job.device.cuda) team.UseCards();
  const Ranks& ranks = team.ranks();
  job.device = job.device.ForBitDepth(job.input.experiment.input.bit_depth);
  ASSIGN_OR_RETURN(const MemoryPlan memory,
                   PlanSlices(job, team, options.max_slice));
  Announce(job, memory, ranks, options.verbose);
  RETURN_IF_ERROR(
      CheckSteps(job.input.experiment, job.start.model, job.device));
  return Train(job.input,
               {.ranks = ranks,
                .device = job.device,
                .cache_bytes = memory.cache_bytes,
                .card_cache_bytes = memory.card_cache_bytes,
                .max_steps = options.max_steps,
                .time_limit_s = options.time_limit_s,
                .lists_batches = options.lists_batches},
               std::move(job.start), scribe);
}

absl::Status ChooseStart(Job& job, ResultsFolder& folder, const Ranks& ranks) {
  if (!folder.checkpoint) {
    ASSIGN_OR_RETURN(folder.checkpoint, FirstCheckpoint(job, ranks));
  }
  job.start = *std::exchange(folder.checkpoint, {});
  RunState& state = job.start.state;
  TrainingConfig& config = job.input.experiment.training;
  RETURN_IF_ERROR(ScaleToRanks(config, state.first_ranks, ranks));
  if (state.step > StepsPerEpoch(job.input) * config.epochs) {
    return WithHint(
        BadInput({folder.path}, "the run in this folder is past {} already",
                 Counted(config.epochs, "epoch")),
        "for a shorter run, choose another folder with -r");
  }
  const uint64_t start_hash = state.identity.start_hash;
  state.identity = job.identity;
  if (job.identity.start_hash == 0) state.identity.start_hash = start_hash;
  return absl::OkStatus();
}

// Returns the copy's path.
absl::StatusOr<std::string> CopyModel(const std::string& model,
                                      const std::string& name) {
  std::string copy =
      JoinPath(FolderOf(model), fmt::format("{}.safetensors", NameOf(name)));
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(model));
  RETURN_IF_ERROR(ReplaceFile(copy, bytes));
  return copy;
}

struct Opened {
  Job job;
  ResultsFolder folder;
  Hardware hardware;  // What the choices for a dataset were made for.
};

absl::StatusOr<Opened> OpenFor(const TrainOptions& options, Hardware hardware) {
  ASSIGN_OR_RETURN(Job job, LoadJob(options, hardware));
  ASSIGN_OR_RETURN(
      ResultsFolder folder,
      OpenResultsFolder(options.results, RunNameOf(options.spec.path),
                        job.identity));
  return Opened{std::move(job), std::move(folder), hardware};
}

// A run that other hardware began goes on with the choices made for that.
absl::StatusOr<Opened> Open(const TrainOptions& options, int ranks) {
  RETURN_IF_ERROR(CheckPath(options.spec.path));
  if (!IsSource(options.spec.path)) return OpenFor(options, Hardware());
  ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  const Hardware now = {device.cuda, ranks};
  const std::optional<Hardware> before = ChosenFor(
      LatestResultsFolder(options.results, RunNameOf(options.spec.path)));
  if (before && *before != now) {
    absl::StatusOr<Opened> earlier = OpenFor(options, *before);
    if (!earlier.ok() || earlier->folder.checkpoint) return earlier;
  }
  return OpenFor(options, now);
}

absl::Status Lead(Team& team, const TrainOptions& options) {
  ASSIGN_OR_RETURN(Opened opened, Open(options, team.ranks().count()));
  Job& job = opened.job;
  ResultsFolder& folder = opened.folder;
  // The others start only now, so that faults are printed once.
  team.ranks().Agree(opened.hardware);
  Notice("Results go to {}.", folder.path);
  ASSIGN_OR_RETURN(StatusLog status,
                   StatusLog::Start(folder.path, "Starting training."));
  team.OnStuck([status](const absl::Status& cause) mutable {
    status.Finish(cause, "").IgnoreError();
  });

  Scribe scribe(job.input);
  std::string model;
  absl::Status outcome = team.Guard([&]() -> absl::Status {
    RETURN_IF_ERROR(
        CheckClassesAreTaught(job.input.training, job.input.validation));
    ASSIGN_OR_RETURN(job.device, OpenDevice(options.device));
    RETURN_IF_ERROR(ChooseStart(job, folder, team.ranks()));
    Briefing{job.identity, job.device.cuda,
             job.start.path.empty() ? "" : RealPath(job.start.path)}
        .FromLeader(team.ranks());
    RETURN_IF_ERROR(
        ReplaceFile(JoinPath(folder.path, "spec.txt"), job.identity.spec));
    RETURN_IF_ERROR(scribe.Open(folder.path, status, job.start.state.history));
    ASSIGN_OR_RETURN(model, Work(job, team, scribe, options));
    if (!options.model_name.empty()) {
      ASSIGN_OR_RETURN(model, CopyModel(model, options.model_name));
    }
    return absl::OkStatus();
  });
  outcome.Update(scribe.Close());
  RETURN_IF_ERROR(status.Finish(outcome, "Training finished successfully."));
  Notice(
      "Next: `dstrain inference -m {0} -i PHOTOS` or `dstrain export -m {0}`",
      ShellQuoted(model));
  Notice("Results are in {}.", folder.path);
  fmt::print("{}\n", model);
  return absl::OkStatus();
}

absl::Status Follow(Team& team, const TrainOptions& options) {
  ASSIGN_OR_RETURN(Job job, LoadJob(options, team.ranks().Agree(Hardware())));
  const Briefing briefing = Briefing().FromLeader(team.ranks());
  if (const std::string change = Difference(briefing.identity, job.identity);
      !change.empty()) {
    return WithHint(BadInput({}, "rank 0 has another run: {}", change),
                    "give all machines the same spec, data and start weights");
  }
  ASSIGN_OR_RETURN(job.device, OpenDevice(briefing.cuda ? "cuda" : "cpu"));
  if (!briefing.checkpoint.empty() && !IsFile(briefing.checkpoint)) {
    return WithHint(
        BadInput({briefing.checkpoint}, "rank 0 has this file, and others not"),
        "put the results on a drive that all machines share, or copy it");
  }
  ASSIGN_OR_RETURN(job.start, briefing.checkpoint.empty()
                                  ? FirstCheckpoint(job, team.ranks())
                                  : LoadCheckpoint(briefing.checkpoint));
  RETURN_IF_ERROR(ScaleToRanks(job.input.experiment.training,
                               job.start.state.first_ranks, team.ranks()));
  Scribe idle(job.input);
  return Work(job, team, idle, options).status();
}

}  // namespace

absl::Status RunTrain(const TrainOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Team> team, Team::Join(options.team));
  RETURN_IF_ERROR(team->Guard([&] {
    return team->ranks().leads() ? Lead(*team, options)
                                 : Follow(*team, options);
  }));
  team->Part();
  return absl::OkStatus();
}

}  // namespace ds
