// Numbers that carry their derivatives by four variables, so that a loss on a
// box is written once and its gradient cannot disagree with it.
#pragma once

#include <array>
#include <cmath>

#include "train/compute/host_device.h"

namespace ds {

template <typename T>
struct Dual {
  T value = 0;
  std::array<T, 4> grad = {};

  // The variable number `index`.
  DS_HOST_DEVICE static Dual Variable(T value, int index) {
    Dual result = {value};
    result.grad[index] = 1;
    return result;
  }

  // f(a, b), given its value and its slopes in a and b.
  DS_HOST_DEVICE static Dual Chain(T value, T by_a, const Dual& a, T by_b = 0,
                                   const Dual& b = {}) {
    Dual result = {value};
    for (int i = 0; i < 4; ++i)
      result.grad[i] = by_a * a.grad[i] + by_b * b.grad[i];
    return result;
  }

  DS_HOST_DEVICE friend Dual operator+(const Dual& a, const Dual& b) {
    return Chain(a.value + b.value, 1, a, 1, b);
  }
  DS_HOST_DEVICE friend Dual operator-(const Dual& a, const Dual& b) {
    return Chain(a.value - b.value, 1, a, -1, b);
  }
  DS_HOST_DEVICE friend Dual operator*(const Dual& a, const Dual& b) {
    return Chain(a.value * b.value, b.value, a, a.value, b);
  }
  DS_HOST_DEVICE friend Dual operator*(T factor, const Dual& a) {
    return Chain(factor * a.value, factor, a);
  }
  DS_HOST_DEVICE friend Dual operator/(const Dual& a, const Dual& b) {
    const T ratio = a.value / b.value;
    return Chain(ratio, 1 / b.value, a, -ratio / b.value, b);
  }
  DS_HOST_DEVICE friend Dual Min(const Dual& a, const Dual& b) {
    return a.value < b.value ? a : b;
  }
  DS_HOST_DEVICE friend Dual Max(const Dual& a, const Dual& b) {
    return a.value > b.value ? a : b;
  }
  DS_HOST_DEVICE friend Dual Square(const Dual& a) { return a * a; }
  DS_HOST_DEVICE friend Dual Atan(const Dual& a) {
    return Chain(std::atan(a.value), 1 / (1 + a.value * a.value), a);
  }
};

}  // namespace ds
