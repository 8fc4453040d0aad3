// Seeded random numbers. The standard's distributions differ between
// libraries, and its engines are slow to seed once for each sample.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <utility>
#include <vector>

namespace ds {

// SplitMix64 (Steele, Lea and Flood, 2014).
class Random {
 public:
  // Each list of keys, such as {seed, epoch, index}, has a stream of its own.
  Random(std::initializer_list<uint64_t> keys) {
    for (const uint64_t key : keys) state_ = Bits() ^ key;
  }

  uint64_t Bits() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }

  // In [low, high).
  double Uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
  }

  // In [0, count).
  int64_t Below(int64_t count) { return static_cast<int64_t>(Bits() % count); }

  bool Chance(double probability) { return Uniform() < probability; }

  // Mean 0, deviation 1.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(Uniform(0, 2 * std::numbers::pi));
  }

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) {
      std::swap(items[i - 1], items[Below(i)]);
    }
  }

 private:
  uint64_t state_ = 0;
};

}  // namespace ds
