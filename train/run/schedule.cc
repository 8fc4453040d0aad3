#include "train/run/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ds {
namespace {

using Kind = ScheduleConfig::Kind;

// From 0 to 1, as `position` goes from 0 to `length`.
double Ramp(double position, double length) {
  return position >= length ? 1 : std::max(position, 0.0) / length;
}

}  // namespace

bool Plateau::Observe(int epoch, double figure, double min_gain, int patience) {
  if (figure > best + min_gain) *this = {figure, epoch};
  return epoch - best_epoch >= std::max(patience, 1);
}

void ScheduleState::ObserveLoss(const TrainingConfig& config, int epoch,
                                double value) {
  const std::optional<EarlyStopping>& rule = config.early_stopping;
  if (rule &&
      loss.Observe(epoch, -value, rule->min_delta, rule->patience_epochs))
    stopped = true;
}

void ScheduleState::ObserveScore(const TrainingConfig& config, int epoch,
                                 double value) {
  const ScheduleConfig& schedule = config.schedule;
  if (schedule.kind != Kind::kAnnealOnPlateau) return;
  if (!score.Observe(epoch, value, 0, schedule.patience_epochs)) return;
  if (annealing_since > 0) {
    stopped = epoch >= annealing_since + schedule.annealing_epochs;
  } else if (epoch >= schedule.soft_start_epochs) {
    annealing_since = epoch;
    score = {};
  }
}

double RateAt(const TrainingConfig& config, const ScheduleState& state,
              double progress, double epochs) {
  const ScheduleConfig& it = config.schedule;
  double level = 0;
  if (it.kind == Kind::kLinear) {
    level = std::min(Ramp(progress, it.soft_start),
                     Ramp(1 - progress, 1 - it.annealing));
    return std::lerp(it.min_rate, it.max_rate, level);
  }
  if (it.kind == Kind::kCosine) {
    // As in TAO, the cosine is cut off after less than half a turn.
    level =
        progress < it.soft_start
            ? progress / it.soft_start
            : (1 + std::cos(std::numbers::pi * (progress - it.soft_start))) / 2;
    return std::lerp(it.min_rate, it.max_rate, level);
  }
  if (it.kind == Kind::kAnnealing) {
    level = std::min(Ramp(progress, it.soft_start),
                     Ramp(1 - progress, 1 - it.annealing));
  } else {
    level = state.annealing_since == 0
                ? Ramp(epochs, it.soft_start_epochs)
                : 1 - Ramp(epochs - state.annealing_since, it.annealing_epochs);
    // A run that ends before any plateau anneals all the same.
    level = std::min(level,
                     Ramp((1 - progress) * config.epochs, it.annealing_epochs));
  }
  return std::pow(it.min_rate, 1 - level) * std::pow(it.max_rate, level);
}

}  // namespace ds
