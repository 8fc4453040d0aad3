// Finds the folder in which a run starts or goes on.
#pragma once

#include <optional>
#include <string>

#include "base/lock.h"
#include "train/run/checkpoint.h"
#include "validate/training_input.h"

namespace ds {

// Its `spec` is what a results folder keeps as spec.txt.
absl::StatusOr<RunIdentity> IdentityOf(const TrainingInput& input);

// What sets `now` apart, in words; empty if it may go on from `before`.
std::string Difference(const RunIdentity& before, const RunIdentity& now);

struct ResultsFolder {
  std::string path;
  Lock lock;
  std::optional<Checkpoint> checkpoint;  // To go on from.
};

// `chosen`, or if that is empty the last of runs/NAME, runs/NAME-2 and so on
// that exists.
std::string LatestResultsFolder(const std::string& chosen,
                                const std::string& name);

// Takes `chosen`, and fails if it holds another run. If that is empty, takes
// the first of runs/NAME, runs/NAME-2 and so on that does not.
absl::StatusOr<ResultsFolder> OpenResultsFolder(const std::string& chosen,
                                                const std::string& name,
                                                const RunIdentity& identity);

}  // namespace ds
