#include "train/run/health.h"

#include <algorithm>
#include <cmath>

#include "train/detectors/detector.h"

namespace ds {
namespace {

// Enough for a set in which nearly all images are background.
constexpr int kStepsWithoutBox = 200;
constexpr int kStepsInShortEpoch = 3;

// So many bad steps are bad luck, and one more in every twenty.
constexpr int kBadSteps = 2;

constexpr char kLowerTheRate[] =
    "lower max_learning_rate, by a factor of 10 for a start; the checkpoints "
    "so far are whole";

}  // namespace

absl::Status CheckHealth(const Tally& tally, bool whole_epoch) {
  if (tally.skipped_steps > kBadSteps + tally.steps / 20 ||
      (whole_epoch && tally.steps == 0)) {
    return WithHint(
        BadInput({}, "the loss was not finite in {} of this epoch's {} steps",
                 tally.skipped_steps, tally.steps + tally.skipped_steps),
        kLowerTheRate);
  }
  if (tally.total[kPositives] == 0 &&
      tally.steps >= (whole_epoch ? kStepsInShortEpoch : kStepsWithoutBox)) {
    return WithHint(BadInput({},
                             "no box has reached the loss in {} steps, so the "
                             "model learns that all is background",
                             tally.steps),
                    "see the augmented batch in report.html: check the input's "
                    "size, cropping and minimum box size");
  }
  return absl::OkStatus();
}

absl::Status CheckFinite(const Weights& weights) {
  for (const auto& [name, array] : weights) {
    if (std::ranges::all_of(array.values,
                            [](float it) { return std::isfinite(it); }))
      continue;
    return WithHint(BadInput({}, "the weights {} are no longer finite", name),
                    kLowerTheRate);
  }
  return absl::OkStatus();
}

}  // namespace ds
