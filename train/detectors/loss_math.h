// Losses on one score or one box.
#pragma once

#include <cmath>
#include <numbers>

#include "train/compute/host_device.h"
#include "train/detectors/dual.h"

namespace ds {

template <typename T>
DS_HOST_DEVICE T Sigmoid(T logit) {
  return 1 / (1 + std::exp(-logit));
}

// Binary cross-entropy on a logit; focal (Lin et al., 2017) if both `alpha`
// and `gamma` are positive.
template <typename T>
DS_HOST_DEVICE ValueAndGrad<T> CrossEntropy(T logit, T target, T alpha = 0,
                                            T gamma = 0) {
  const T p = Sigmoid(logit);
  const T value = (logit > 0 ? logit : 0) - logit * target +
                  std::log1p(std::exp(-std::abs(logit)));
  if (alpha <= 0 || gamma <= 0) return {value, p - target};
  const T miss = target * (1 - p) + (1 - target) * p + T(1e-18);
  const T focus =
      (target * alpha + (1 - target) * (1 - alpha)) * std::pow(miss, gamma);
  const T miss_slope = (1 - 2 * target) * p * (1 - p);
  return {focus * value,
          focus * (p - target + value * gamma * miss_slope / miss)};
}

// A box by its centre and size.
template <typename T>
struct Centered {
  T x, y, width, height;
};

// The complete-IoU loss (Zheng et al., 2020). As in TAO, the gradient flows
// through the weight of the shapes' term too.
template <typename T>
DS_HOST_DEVICE Dual<T> CiouLoss(const Centered<Dual<T>>& box,
                                const Centered<T>& truth) {
  using D = Dual<T>;
  const D tiny = {T(1e-18)};
  struct Axis {
    D shared, hull, apart;
  };
  const auto axis = [](const D& center, const D& size, T true_center,
                       T true_size) {
    const D low = center - T(0.5) * size;
    const D high = center + T(0.5) * size;
    const D true_low = {true_center - true_size / 2};
    const D true_high = {true_center + true_size / 2};
    return Axis{Max(Min(high, true_high) - Max(low, true_low), D{}),
                Max(high, true_high) - Min(low, true_low),
                center - D{true_center}};
  };
  const Axis x = axis(box.x, box.width, truth.x, truth.width);
  const Axis y = axis(box.y, box.height, truth.y, truth.height);
  const D shared = x.shared * y.shared;
  const D miss =
      D{1} - shared / (box.width * box.height + D{truth.width * truth.height} -
                       shared + tiny);
  const D distance = (Square(x.apart) + Square(y.apart)) /
                     (Square(x.hull) + Square(y.hull) + tiny);
  const D turn = D{std::atan(truth.width / truth.height)} -
                 Atan(box.width / (box.height + tiny));
  const D shape = T(4 / (std::numbers::pi * std::numbers::pi)) * Square(turn);
  return miss + distance + Square(shape) / (Max(miss, D{}) + shape + tiny);
}

}  // namespace ds
