// A run's whole state in one file, which is also a model.
#pragma once

#include <climits>
#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"
#include "train/network/model.h"
#include "train/run/schedule.h"

namespace ds {

// What a run must not change half-way.
struct RunIdentity {
  std::string spec;  // Resolved.
  uint64_t training_hash = 0;
  uint64_t validation_hash = 0;
  // Of the start weights; 0 if the spec names a checkpoint.
  uint64_t start_hash = 0;
};

struct RunState {
  RunIdentity identity;
  int first_ranks = 1;  // Those that began it: they set the batch and rates.
  int64_t step = 0;
  int closed_epochs = 0;  // Those that are validated and recorded.
  int slice = INT_MAX;    // Images that go through the network at a time.
  int64_t slice_room_bytes = 0;  // The free memory that `slice` was set for.
  double elapsed_s = 0;          // Over all sittings.
  double first_step_s = 0;       // When it began.
  double training_s = 0;         // Spent on steps.
  double epoch_s = 0;            // Spent on the open epoch's steps...
  double epoch_wait_s = 0;       // ...and of that, on waiting for data.
  double best_score = -1;
  double spent_limit_s = 0;  // The --time-limit that ended the run, if one did.
  bool concluded = false;    // Its model is validated and written, at `step`.
  ScheduleState schedule;
  std::string history;  // The report's.
};

struct Checkpoint {
  Model model;
  Weights learner;  // Learner::State().
  RunState state;
  std::string path;  // Where it was read.
};

absl::StatusOr<Checkpoint> LoadCheckpoint(const std::string& path);

// The newest in a results folder that is whole, with a notice for each newer
// one that is damaged. Fails if there are some and none is whole, and at one
// that cannot be read for another reason.
absl::StatusOr<std::optional<Checkpoint>> LoadNewestCheckpoint(
    const std::string& results);

// Adds it to a results folder. Only then does it remove the others, but for
// the one before and for the file `spared`.
absl::Status SaveCheckpoint(const std::string& results, Checkpoint checkpoint,
                            const std::string& spared = "");

}  // namespace ds
