// The training loop, which all detectors share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/status_log.h"
#include "train/compute/device.h"
#include "train/run/checkpoint.h"
#include "validate/training_input.h"

namespace ds {

struct Sitting {
  std::string results;
  Device device;
  int64_t cache_bytes = 0;
  std::optional<int64_t> max_steps;    // Of the whole run; it pauses there.
  std::optional<double> time_limit_s;  // Likewise; the schedule fits into it.
};

// Takes the run on from `start`, whose `learner` is empty at step 0, until it
// is finished or paused. Returns the path of the model to use.
absl::StatusOr<std::string> Train(const TrainingInput& input,
                                  const Sitting& sitting, Checkpoint start,
                                  StatusLog& status);

}  // namespace ds
