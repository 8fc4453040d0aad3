// The update of one weight, with Keras's formulas.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "train/compute/numbers.h"
#include "train/network/batch_norm_math.h"
#include "train/run/step_math.h"

namespace ds {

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

// All that happens to a weight, in one pass: regularises, applies the rule,
// clears the gradient, moves the average and writes the copy that convolutions
// read. It selects instead of branching, so that it vectorises.
template <typename Rule, typename Narrowed>
struct Update {
  Rule rule;
  float l1;
  float l2;
  int regularized_end;
  float* weights;
  float* gradients;
  float* slots;  // [slot][weight]
  int64_t slot_stride;
  float* averages;  // May be null.
  Narrowed* narrow;
  const Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const bool good = tally->step_is_good;
    const float old = weights[i];
    const float pull = (old > 0 ? l1 : old < 0 ? -l1 : 0) + 2 * l2 * old;
    const float gradient =
        gradients[i] + (static_cast<int>(i) < regularized_end ? pull : 0);
    gradients[i] = 0;
    const Slots before = {slots[i],
                          Rule::kSlots > 1 ? slots[slot_stride + i] : 0,
                          Rule::kSlots > 2 ? slots[2 * slot_stride + i] : 0};
    Slots after = {before[0], before[1], before[2]};
    const float change = rule.Change(gradient, tally->dials.rule_rate, after);
    const float weight = weights[i] = good ? old + change : old;
    slots[i] = good ? after[0] : before[0];
    if (Rule::kSlots > 1) slots[slot_stride + i] = good ? after[1] : before[1];
    if (Rule::kSlots > 2)
      slots[2 * slot_stride + i] = good ? after[2] : before[2];
    const float share = tally->dials.average_share;
    if (averages) averages[i] += (good ? share : 0) * (weight - averages[i]);
    if constexpr (!std::is_same_v<Narrowed, float>) Narrow(weight, narrow[i]);
  }
};

// For each channel of batch norm: moves the running statistics towards those of
// the whole batch, and readies the sums for the next step.
struct UpdateStatistics {
  const std::array<int, 2>* places;
  ChannelSums* sums;
  PooledMoments* pooled;
  float ranks;  // Whose sums these are.
  float* weights;
  float* averages;  // May be null.
  const Tally* tally;

  DS_HOST_DEVICE void Move(int place, float by) const {
    weights[place] += tally->dials.momentum * by;
    if (averages == nullptr) return;
    averages[place] +=
        tally->dials.average_share * (weights[place] - averages[place]);
  }

  DS_HOST_DEVICE void operator()(int64_t c) const {
    const auto [drift, spread, all] = sums[c];
    if (tally->step_is_good && std::isfinite(spread)) {
      const float variance = std::fmax(spread - drift * drift, 0.f);
      Move(places[c][0], drift);
      Move(places[c][1], variance - weights[places[c][1]]);
      pooled[c] = {all.mean / ranks, all.square / ranks, all.gradient / ranks,
                   all.product / ranks};
    }
    sums[c] = {0, 0, pooled[c]};
  }
};

}  // namespace ds
