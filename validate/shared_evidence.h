// Costly evidence that several rules use: `evidence.Get<Copies>()`.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/status.h"
#include "validate/evidence.h"

namespace ds {

// The samples whose images have the same bytes. Only images of equal length
// are read.
struct Copies {
  explicit Copies(const Evidence& evidence);

  // Indices of samples, ascending, two or more in each group.
  std::vector<std::vector<int>> groups;
};

// The upright image in grey, stretched to a square.
struct Thumbnail {
  static constexpr int kSide = 16;

  bool decoded = false;  // False for a missing or undecodable image.
  absl::Status damage;   // The decoder's error, or its warning if `decoded`.
  // The standard deviation of the grey levels, before the last shrinking.
  float deviation = 0;
  std::array<uint8_t, size_t{kSide} * kSide> pixels = {};
};

Thumbnail MakeThumbnail(const Sample& sample);

// Decodes every image that has a header, so it is for --deep alone.
struct Thumbnails {
  explicit Thumbnails(const Evidence& evidence);

  std::vector<Thumbnail> of_sample;
};

}  // namespace ds
