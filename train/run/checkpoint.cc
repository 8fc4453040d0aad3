#include "train/run/checkpoint.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <ranges>
#include <tuple>

#include "base/console.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/network/model_file.h"
#include "train/network/stored_json.h"
#include "train/ranks/place.h"

namespace ds {

DS_STORED_FIELDS(Plateau, best, best_epoch)
DS_STORED_FIELDS(ScheduleState, loss, score, annealing_since, stopped)
DS_STORED_FIELDS(RunIdentity, spec, training_hash, validation_hash, start_hash)
DS_STORED_FIELDS(RunState, identity, first_ranks, step, closed_epochs, slice,
                 slice_room_bytes, elapsed_s, first_step_s, training_s, epoch_s,
                 epoch_wait_s, best_score, spent_limit_s, concluded, schedule,
                 history)

namespace {

constexpr char kFolder[] = "checkpoints";
constexpr char kStateKey[] = "state";

// Oldest first.
std::vector<std::string> CheckpointsIn(const std::string& results) {
  std::vector<std::string> paths;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(
           JoinPath(results, kFolder), absent)) {
    const std::string path = entry.path();
    if (NameOf(path).starts_with("step-") && path.ends_with(".safetensors"))
      paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

absl::Status ReadState(std::string_view text, RunState& state) {
  // Far above any run's, and low enough for the trainer to multiply them.
  constexpr int kMaxEpochs = 1'000'000'000;
  constexpr int64_t kMaxSteps = 1'000'000'000'000;
  nlohmann::json json;
  RETURN_IF_ERROR(ParseStoredJson(text, json));
  RETURN_IF_ERROR(ReadStored(json, state));
  const std::tuple<const char*, int64_t, int64_t, int64_t> counts[] = {
      {"first_ranks", state.first_ranks, 1, kMaxRanks},
      {"slice", state.slice, 1, INT_MAX},
      {"step", state.step, 0, kMaxSteps},
      {"closed_epochs", state.closed_epochs, 0, kMaxEpochs},
      {"annealing_since", state.schedule.annealing_since, 0, kMaxEpochs},
      {"best_epoch", state.schedule.loss.best_epoch, 0, kMaxEpochs},
      {"best_epoch", state.schedule.score.best_epoch, 0, kMaxEpochs},
  };
  for (const auto& [name, count, least, most] : counts) {
    if (count >= least && count <= most) continue;
    return BadInput({}, "{} is {}, outside the limits of {} to {}", name, count,
                    least, WithCommas(most));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Checkpoint> LoadCheckpoint(const std::string& path) {
  Extras extras;
  ASSIGN_OR_RETURN(Model model, LoadModel(path, &extras));
  if (!extras.metadata.contains(kStateKey)) {
    return WithHint(
        BadInput({path}, "this is a model, without the state of its run"),
        "resume from a file in the run's checkpoints/, or start a new run from "
        "these weights");
  }
  Checkpoint checkpoint = {
      std::move(model), std::move(extras.arrays), {}, path};
  if (const absl::Status status =
          ReadState(extras.metadata[kStateKey], checkpoint.state);
      !status.ok()) {
    return BadInput({path}, "the run's state cannot be read: {}",
                    MessageOf(status));
  }
  return checkpoint;
}

absl::StatusOr<std::optional<Checkpoint>> LoadNewestCheckpoint(
    const std::string& results) {
  const std::vector<std::string> paths = CheckpointsIn(results);
  if (paths.empty()) return std::nullopt;
  for (const std::string& path : paths | std::views::reverse) {
    absl::StatusOr<Checkpoint> checkpoint = LoadCheckpoint(path);
    if (checkpoint.ok()) return *std::move(checkpoint);
    // The next save removes what is passed over. A newer release's checkpoint,
    // or one on a drive that fails just now, may be whole.
    if (ExitCodeOf(checkpoint.status()) != 1) return checkpoint.status();
    Notice("Passing over a checkpoint: {}", Describe(checkpoint.status()));
  }
  return WithHint(BadInput({JoinPath(results, kFolder)},
                           "none of the checkpoints can be read"),
                  "restore them, or start again in another folder with -r");
}

absl::Status SaveCheckpoint(const std::string& results, Checkpoint checkpoint,
                            const std::string& spared) {
  const std::string folder = JoinPath(results, kFolder);
  const std::string path = JoinPath(
      folder, fmt::format("step-{:09}.safetensors", checkpoint.state.step));
  // Only paths in the spec may not be UTF-8, and nothing compares those.
  const std::string state = StoredText(checkpoint.state);
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(
      SaveModel(path, checkpoint.model,
                {std::move(checkpoint.learner), {{kStateKey, state}}}));
  // Any that are newer were passed over as damaged.
  const std::vector<std::string> paths = CheckpointsIn(results);
  const int newest = std::ranges::find(paths, path) - paths.begin();
  for (int i = 0; i < std::ssize(paths); ++i) {
    std::error_code absent;
    if (i == newest || i == newest - 1 ||
        std::filesystem::equivalent(paths[i], spared, absent))
      continue;
    std::remove(paths[i].c_str());
  }
  return absl::OkStatus();
}

}  // namespace ds
