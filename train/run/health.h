// Ends a hopeless run early, and says why.
#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "train/data/batch.h"
#include "train/network/weights.h"
#include "train/ranks/ranks.h"
#include "train/run/optimizer_math.h"

namespace ds {

// Fails if no box reaches the loss, or if it is often not finite.
absl::Status CheckHealth(const Tally& tally, int epoch, bool whole_epoch);

// For the end of a run of so many steps, which may be too few for CheckHealth.
absl::Status CheckSomeStepWasGood(const Tally& tally, int64_t steps);

// Keeps a run that has blown up from replacing its last good checkpoint.
absl::Status CheckFinite(const Weights& weights);

// Whether all ranks hold the same weights, to the bit; a notice if not.
bool CheckInStep(const Weights& weights, const Ranks& ranks);

// Fails if no training image has a class that too many validation images have
// for that to be the luck of the split. Its AP could only be 0.
absl::Status CheckClassesAreTaught(const Dataset& training,
                                   const Dataset& validation);

// Notices a class whose boxes are all lost on the way to the loss.
class ClassWatch {
 public:
  // `training` must outlive it.
  explicit ClassWatch(const Dataset& training);

  void Count(const Batch& batch);

  // Fails once a class has had no target for too long to be chance. All ranks
  // call it, and get the same answer.
  absl::Status Check(const Ranks& ranks);

 private:
  const Dataset& training_;
  std::vector<int64_t> images_with_;  // Each class.
  int64_t boxes_ = 0;
  int64_t images_shown_ = 0;      // By all ranks.
  std::vector<int64_t> targets_;  // Of each class, on this rank.
  bool all_seen_ = false;
};

}  // namespace ds
