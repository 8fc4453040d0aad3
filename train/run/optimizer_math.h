// The update of one weight, with Keras's formulas.
#pragma once

#include <bit>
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

// For weights whose gradients Muon has replaced with their changes.
struct Proposed {
  static constexpr int kSlots = 0;

  DS_HOST_DEVICE static float Change(float change, float, Slots&) {
    return change;
  }
};

// `a` where all bits of `mask` are set, and `b` where none is. A compiler would
// turn `?:` into a branch here, and then not vectorise the loop.
DS_HOST_DEVICE inline float Pick(int32_t mask, float a, float b) {
  return std::bit_cast<float>((std::bit_cast<int32_t>(a) & mask) |
                              (std::bit_cast<int32_t>(b) & ~mask));
}

// All that happens to a weight, in one pass: regularises, applies the rule,
// clears the gradient, moves the average and writes the copy that convolutions
// read.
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
  float* averages;  // The weights themselves, if none are kept.
  Narrowed* narrow;
  const Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const int32_t good = -tally->step_is_good;
    const int32_t regularized =
        (static_cast<int32_t>(i) - regularized_end) >> 31;
    const float old = weights[i];
    const float pull = (old != 0 ? std::copysign(l1, old) : 0) + 2 * l2 * old;
    const float gradient = gradients[i] + Pick(regularized, pull, 0);
    gradients[i] = 0;
    const auto slot = [&](int k) -> float& {
      return slots[k * slot_stride + i];
    };
    Slots mine = {Rule::kSlots > 0 ? slot(0) : 0,
                  Rule::kSlots > 1 ? slot(1) : 0,
                  Rule::kSlots > 2 ? slot(2) : 0};
    const float change = rule.Change(gradient, tally->dials.rule_rate, mine);
    if (Rule::kSlots > 0) slot(0) = Pick(good, mine[0], slot(0));
    if (Rule::kSlots > 1) slot(1) = Pick(good, mine[1], slot(1));
    if (Rule::kSlots > 2) slot(2) = Pick(good, mine[2], slot(2));
    const float weight = weights[i] = old + Pick(good, change, 0);
    averages[i] +=
        Pick(good, tally->dials.average_share, 0) * (weight - averages[i]);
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
  float* averages;  // The weights themselves, if none are kept.
  const Tally* tally;

  DS_HOST_DEVICE void Move(int place, float by) const {
    weights[place] += tally->dials.momentum * by;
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
