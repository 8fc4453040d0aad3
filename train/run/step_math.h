// What steers a step and what it leaves behind. All of it is kept on the
// device, so that a step need not wait for the host, nor the host for it.
#pragma once

#include <cmath>
#include <cstdint>

#include "train/compute/host_device.h"

namespace ds {

// All that the host changes from one step to the next.
struct Dials {
  float rate = 0;
  float rule_rate = 0;  // For Adam, with the correction of its moments' bias.
  float average_share = 0;  // Of the new weights in their averages.
  float momentum = 0;       // Of the batch's statistics in the running ones.
  float pace = 1;           // Of the pooling of small slices' moments.
  int batch_targets = 0;
};

// Small gradients vanish in float16, so the loss is scaled up: by half as much
// after a step that overflows, and twice as much after many that do not.
struct LossScale {
  static constexpr float kFirst = 0x1p10f;
  static constexpr float kLeast = 0x1p-10f;
  static constexpr float kMost = 0x1p24f;
  static constexpr int kPatience = 500;

  float factor = 1;
  int calm_steps = 0;
};

struct Tally {
  // Over the epoch.
  Sums total = {};  // By LossTerm.
  int steps = 0;
  int skipped_steps = 0;  // Not counting those that only lowered the scale.

  LossScale scale;

  // Of the step under way.
  Dials dials;
  Sums strays = {};      // The first counts gradients that are not finite.
  int step_is_good = 1;  // Or 0.
};

struct SetDials {
  Dials dials;
  Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t) const { tally->dials = dials; }
};

// For SumEach into Tally::strays. Takes the scale off a run of gradients.
struct InspectGradients {
  static constexpr int kRun = 16;

  float* gradients;
  const LossScale* scale;

  DS_HOST_DEVICE Sums operator()(int, int run) const {
    float* const mine = gradients + int64_t{run} * kRun;
    int strays = 0;
    for (int k = 0; k < kRun; ++k) strays += mine[k] * 0 != 0;
    if (const float inverse = 1 / scale->factor; inverse != 1) {
      for (int k = 0; k < kRun; ++k) mine[k] *= inverse;
    }
    return {static_cast<float>(strays)};
  }
};

// Closes the step under way. If its loss or a gradient is not finite, it
// changes nothing but the scale. Every rank sees the same sums, and so decides
// alike.
struct TallyStep {
  Tally* tally;
  Sums* terms;
  bool scales;

  DS_HOST_DEVICE void operator()(int64_t) const {
    const Sums step = *terms;
    LossScale& scale = tally->scale;
    const bool is_finite = std::isfinite(step[0] + step[1] + step[2]);
    const bool is_good = is_finite && tally->strays[0] == 0;
    const bool overflowed =
        scales && is_finite && !is_good && scale.factor > LossScale::kLeast;
    if (is_good || overflowed) {
      for (size_t k = 0; k < step.size(); ++k) tally->total[k] += step[k];
      ++tally->steps;
    } else {
      ++tally->skipped_steps;
    }
    if (overflowed) scale = {scale.factor / 2};
    if (scales && is_good && scale.factor < LossScale::kMost &&
        ++scale.calm_steps == LossScale::kPatience)
      scale = {scale.factor * 2};
    tally->step_is_good = is_good;
    tally->strays = *terms = {};
  }
};

// For each of a loss's own sums: moves a good step's into the epoch's.
struct KeepEpochSums {
  const Tally* tally;
  Sums* step;
  Sums* epoch;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    for (size_t k = 0; k < step[i].size(); ++k)
      epoch[i][k] += tally->step_is_good ? step[i][k] : 0;
    step[i] = {};
  }
};

}  // namespace ds
