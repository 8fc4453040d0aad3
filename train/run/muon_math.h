// The per-weight parts of Muon's update; train/run/muon.h tells the whole.
#pragma once

#include <cmath>
#include <cstdint>

#include "train/compute/host_device.h"
#include "train/run/optimizer_math.h"
#include "train/run/step_math.h"

namespace ds {

// Turns a gradient into Nesterov's direction, in place.
struct LookAhead {
  float momentum;
  float* gradients;
  float* velocities;
  const Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const bool good = tally->step_is_good;
    const float before = velocities[i];
    const float gradient = gradients[i];
    const float velocity = momentum * before + gradient;
    velocities[i] = good ? velocity : before;
    gradients[i] = good ? gradient + momentum * velocity : 0;
  }
};

struct KernelProducts {
  // Dot products of a kernel and its direction.
  float weights;
  float direction;
  float mixed;
  // Its change is so much of itself, and so much of the direction.
  float of_weights;
  float of_direction;
};

// Moves a kernel against its direction by a share of its own length, and brings
// it back to that length.
struct SettleTurn {
  float share_per_rate;
  KernelProducts* products;
  const Tally* tally;

  DS_HOST_DEVICE void operator()(int64_t) const {
    KernelProducts& it = *products;
    it.of_weights = it.of_direction = 0;
    const bool has_direction = it.direction > 1e-20f && it.direction < 1e36f;
    if (it.weights == 0 || !has_direction) return;
    const float reach = share_per_rate * tally->dials.rate *
                        std::sqrt(it.weights / it.direction);
    const float grown =
        it.weights + reach * (reach * it.direction - 2 * it.mixed);
    const float shrink = std::sqrt(it.weights / grown);
    it.of_weights = shrink - 1;
    it.of_direction = -reach * shrink;
  }
};

struct TurnKernel {
  const KernelProducts* products;
  const float* weights;
  const float* direction;
  float* changes;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const float change = products->of_weights * weights[i] +
                         products->of_direction * direction[i];
    changes[i] = Pick(-int32_t{products->of_direction != 0}, change, 0);
  }
};

}  // namespace ds
