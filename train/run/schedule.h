// The learning rate, and when to give up.
#pragma once

#include <limits>

#include "formats/spec/experiment.h"

namespace ds {

// Notices when a figure that should rise has stopped doing so.
struct Plateau {
  double best = std::numeric_limits<double>::lowest();
  int best_epoch = 0;

  // Whether `patience` epochs have now passed without a gain above `min_gain`.
  bool Observe(int epoch, double figure, double min_gain, int patience);
};

// What the schedule has learned from the run so far.
struct ScheduleState {
  Plateau loss;
  Plateau score;
  int annealing_since = 0;  // The epoch at which the score stalled, or 0.
  bool stopped = false;

  void ObserveLoss(const TrainingConfig& config, int epoch, double value);
  void ObserveScore(const TrainingConfig& config, int epoch, double value);
};

// `progress` goes from 0 to 1 over the run, and may be ahead of its `epochs`.
double RateAt(const TrainingConfig& config, const ScheduleState& state,
              double progress, double epochs = 0);

}  // namespace ds
