// Activations and their slopes, without branches, so that loops vectorise.
#pragma once

#include <bit>
#include <cstdint>

#include "train/compute/host_device.h"

namespace ds {

// e to the `x`, to 6 digits, for `x` from -80 to 80. The C library's does not
// vectorise.
DS_HOST_DEVICE inline float QuickExp(float x) {
  constexpr float kRounder = 0x1.8p23f;  // Its last bit is worth 1.
  const float shifted = x * 1.44269504f + kRounder;
  const float rest = x - (shifted - kRounder) * 0.693147181f;
  float series = 1 / 720.f;
  series = series * rest + 1 / 120.f;
  series = series * rest + 1 / 24.f;
  series = series * rest + 1 / 6.f;
  series = series * rest + 1 / 2.f;
  series = series * rest + 1;
  series = series * rest + 1;
  return series *
         std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
}

struct LeakyRelu {
  float negative_slope = 1;  // 0 for ReLU, 1 for no activation.

  DS_HOST_DEVICE ValueAndGrad<float> operator()(float x) const {
    const float slope = x > 0 ? 1 : negative_slope;
    return {x * slope, slope};
  }
};

// x tanh(ln(1 + e^x)), in which the tanh is a ratio of polynomials of e^x.
struct Mish {
  DS_HOST_DEVICE ValueAndGrad<float> operator()(float x) const {
    const float e = QuickExp(x < -80 ? -80 : x > 20 ? 20 : x);
    const float n = e * (e + 2);
    const float inverse = 1 / (n + 2);
    return {x * (n * inverse), (n + x * (4 * e * (e + 1) * inverse)) * inverse};
  }
};

// One of the two, chosen at run time.
struct AnyActivation {
  bool mish = false;
  LeakyRelu leaky;  // Otherwise.

  // Calls `use` with it, so that the choice stays outside the loop in `use`.
  template <typename Use>
  DS_HOST_DEVICE void With(const Use& use) const {
    mish ? use(Mish()) : use(leaky);
  }
};

}  // namespace ds
