// Ends a hopeless run early, and says why.
#pragma once

#include "base/status.h"
#include "train/network/weights.h"
#include "train/run/optimizer_math.h"

namespace ds {

// Fails if no box reaches the loss, or if it is often not finite.
absl::Status CheckHealth(const Tally& tally, bool whole_epoch);

// Keeps a run that has blown up from replacing its last good checkpoint.
absl::Status CheckFinite(const Weights& weights);

}  // namespace ds
