// The training loop, which all detectors share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "train/compute/device.h"
#include "train/ranks/ranks.h"
#include "train/run/checkpoint.h"
#include "train/run/scribe.h"
#include "validate/training_input.h"

namespace ds {

struct Sitting {
  Ranks ranks;
  Device device;
  int64_t cache_bytes = 0;
  int64_t card_cache_bytes = 0;
  std::optional<int64_t> max_steps;    // Of the whole run; it pauses there.
  std::optional<double> time_limit_s;  // Likewise; the schedule fits into it.
  bool lists_batches = false;
};

// Takes the run on from `start`, whose `learner` is empty at step 0, until it
// is finished or paused. Returns the path of the model to use. All ranks call
// it; a failure that they all meet has its message only on the leader.
absl::StatusOr<std::string> Train(const TrainingInput& input,
                                  const Sitting& sitting, Checkpoint start,
                                  Scribe& scribe);

}  // namespace ds
