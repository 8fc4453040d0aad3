// Which samples go into which of dataset_convert's folds.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/status.h"
#include "formats/spec/conversion.h"
#include "prep/sources.h"
#include "prep/summary.h"

namespace ds {

// For each fold, indices of samples.
using Folds = std::vector<std::vector<int>>;

// By the sequence file, or else at random with fold 0 for validation. Each fold
// is shuffled. Images that are in no sequence are entered in the account.
absl::StatusOr<Folds> KittiFolds(const KittiConversion& kitti, uint64_t seed,
                                 Input& input);

// Drops and repeats samples in every fold but `validation_fold`, and enters
// the dropped ones in the account. Returns the extra copies. The classes must
// be in lower case.
Written ModifySamples(const SampleModifier& modifier,
                      std::optional<int> validation_fold, Folds& folds,
                      Input& input);

}  // namespace ds
