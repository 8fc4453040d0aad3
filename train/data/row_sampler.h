// SampleAt for whole rows of an image that is not rotated, where all rows take
// the same columns. Shuffles then do what gathers would, five times as fast.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "train/data/render_math.h"

namespace ds {

class RowSampler {
 public:
  // Samples are written in runs of so many.
  static constexpr int kRun = 8;

  // For `count` columns of the input from `first` on, and for any plane of that
  // size. Empty without AVX2, for 16 bits, and where it shrinks too much.
  static std::optional<RowSampler> For(const Patch& patch, const Plane& plane,
                                       int first, int count);

  // The row at height `v` on the image. That at `later_v` is prefetched.
  void Run(const Plane& plane, float v, float later_v, float* samples) const;

 private:
  // Each half loads 16 bytes of a row from its base. For each of its four
  // samples, `picks` widens two of them, which `weights` then blend.
  struct Group {
    std::array<int32_t, kRun> picks;
    std::array<int32_t, kRun> weights;
    std::array<int, 2> bases;
  };

  std::vector<Group> groups_;
};

}  // namespace ds
