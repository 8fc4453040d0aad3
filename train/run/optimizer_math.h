// The update of one weight, with Keras's formulas.
#pragma once

#include <cmath>
#include <cstdint>

#include "train/compute/host_device.h"

namespace ds {

// Totals over steps, kept on the device so that a step need not wait for it.
struct Tally {
  Sums step = {};  // The step under way, by LossTerm.
  Sums total = {};
  int steps = 0;
  int skipped_steps = 0;
  bool step_is_good = true;
};

// Closes the step under way. One whose loss is not finite changes no weight.
struct TallyStep {
  Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t) const {
    const Sums& step = tally->step;
    tally->step_is_good = std::isfinite(step[0] + step[1] + step[2]);
    if (tally->step_is_good) {
      for (size_t k = 0; k < step.size(); ++k) tally->total[k] += step[k];
      ++tally->steps;
    } else {
      ++tally->skipped_steps;
    }
    tally->step = {};
  }
};

// What a rule remembers of a weight: kSlots numbers, zero at first.
using Slots = std::array<float, 3>;

// The rate already holds the correction of both moments' bias.
template <bool kAmsGrad>
struct Adam {
  static constexpr int kSlots = kAmsGrad ? 3 : 2;
  float beta1;
  float beta2;
  float epsilon;

  DS_HOST_DEVICE float Change(float gradient, float rate, Slots& slots) const {
    auto& [mean, square, peak] = slots;
    mean = beta1 * mean + (1 - beta1) * gradient;
    square = beta2 * square + (1 - beta2) * gradient * gradient;
    peak = kAmsGrad && peak > square ? peak : square;
    return -rate * mean / (std::sqrt(peak) + epsilon);
  }
};

struct Sgd {
  static constexpr int kSlots = 1;
  float momentum;
  int nesterov;

  DS_HOST_DEVICE float Change(float gradient, float rate, Slots& slots) const {
    float& velocity = slots[0];
    velocity = momentum * velocity - rate * gradient;
    return nesterov ? momentum * velocity - rate * gradient : velocity;
  }
};

struct RmsProp {
  static constexpr int kSlots = 3;
  float momentum;
  float rho;
  float epsilon;
  int centered;

  DS_HOST_DEVICE float Change(float gradient, float rate, Slots& slots) const {
    auto& [velocity, square, mean] = slots;
    square = rho * square + (1 - rho) * gradient * gradient;
    mean = centered ? rho * mean + (1 - rho) * gradient : 0;
    const float spread = std::sqrt(std::abs(square - mean * mean) + epsilon);
    velocity = momentum * velocity - rate * gradient / spread;
    return velocity;
  }
};

// Regularises, applies the rule and clears the gradient, in one pass.
template <typename Rule>
struct Update {
  Rule rule;
  float rate;
  float l1;
  float l2;
  float* weights;
  float* gradients;
  float* slots;  // [slot][weight]
  int64_t slot_stride;
  const Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const float weight = weights[i];
    const float pull = weight > 0 ? l1 : weight < 0 ? -l1 : 0;
    const float gradient = gradients[i] + pull + 2 * l2 * weight;
    gradients[i] = 0;
    if (!tally->step_is_good) return;
    Slots mine = {slots[i], Rule::kSlots > 1 ? slots[slot_stride + i] : 0,
                  Rule::kSlots > 2 ? slots[2 * slot_stride + i] : 0};
    weights[i] = weight + rule.Change(gradient, rate, mine);
    slots[i] = mine[0];
    if (Rule::kSlots > 1) slots[slot_stride + i] = mine[1];
    if (Rule::kSlots > 2) slots[2 * slot_stride + i] = mine[2];
  }
};

struct Average {
  float decay;
  const float* weights;
  float* averages;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    averages[i] += (1 - decay) * (weights[i] - averages[i]);
  }
};

}  // namespace ds
