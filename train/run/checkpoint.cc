#include "train/run/checkpoint.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/console.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "train/network/model_file.h"

namespace ds {

// Stored in users' files: fields may be added, but none renamed.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Plateau, best, best_epoch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScheduleState, loss, score,
                                                annealing_since, stopped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunIdentity, spec,
                                                training_hash, validation_hash,
                                                start_hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(
    RunState, identity, first_ranks, step, closed_epochs, slice, elapsed_s,
    first_step_s, training_s, epoch_s, epoch_wait_s, best_score, spent_limit_s,
    concluded, schedule, history)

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

}  // namespace

absl::StatusOr<Checkpoint> LoadCheckpoint(const std::string& path) try {
  Extras extras;
  ASSIGN_OR_RETURN(Model model, LoadModel(path, &extras));
  if (!extras.metadata.contains(kStateKey)) {
    return WithHint(
        BadInput({path}, "this is a model, without the state of its run"),
        "resume from a file in the run's checkpoints/, or start a new run from "
        "these weights");
  }
  return Checkpoint{std::move(model), std::move(extras.arrays),
                    nlohmann::json::parse(extras.metadata[kStateKey]), path};
} catch (const nlohmann::json::exception& error) {
  return BadInput({path}, "the run's state cannot be read: {}", error.what());
}

absl::StatusOr<std::optional<Checkpoint>> LoadNewestCheckpoint(
    const std::string& results) {
  const std::vector<std::string> paths = CheckpointsIn(results);
  if (paths.empty()) return std::nullopt;
  for (const std::string& path : paths | std::views::reverse) {
    absl::StatusOr<Checkpoint> checkpoint = LoadCheckpoint(path);
    if (checkpoint.ok()) return *std::move(checkpoint);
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
  const std::string state =
      nlohmann::json(checkpoint.state)
          .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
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
