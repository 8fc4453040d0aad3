// What an image file says of itself, before any pixel is decoded.
#pragma once

#include <cstdint>

#include "formats/dataset/geometry.h"

namespace ds {

enum class Codec : uint8_t { kJpeg, kPng, kBmp, kWebp, kTiff };

struct ImageHeader {
  Size stored_size;  // Before `orientation` is applied.
  Codec codec = Codec::kJpeg;
  uint8_t channels = 3;
  uint8_t bit_depth = 8;    // Of one channel.
  uint8_t orientation = 1;  // EXIF's 1 to 8; 1 is upright.
  int64_t byte_count = 0;   // Of the whole file.
  // A hash of the length and the last bytes. Files that differ here differ, so
  // a search for copies need read only those that agree.
  uint64_t fingerprint = 0;

  Size UprightSize() const {
    if (orientation < 5) return stored_size;
    return {stored_size.height, stored_size.width};
  }

  bool operator==(const ImageHeader&) const = default;
};

}  // namespace ds
