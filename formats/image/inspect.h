// One full decoding of an image, and all that the checks want to know from it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace ds {

// The upright image in grey, stretched to a square, row by row.
inline constexpr int kThumbnailSide = 16;
using Thumbnail = std::array<uint8_t, kThumbnailSide * kThumbnailSide>;

struct Inspection {
  enum class Damage : uint8_t {
    kNone,
    kStrayBytes,  // The decoder complained, but has every pixel.
    kLostPixels,  // It stopped at the first that it would have to make up.
    kUndecodable,
  };

  Damage damage = Damage::kNone;
  std::string complaint;  // In the decoder's words.
  // These two are 0 if pixels are lost, or the image is undecodable.
  Thumbnail thumbnail = {};
  // The brightest grey less the darkest, as a share of the bit depth's range.
  // All but tiny JPEGs are judged by the means of their 8x8 blocks.
  float contrast = 0;
};

// Thread-safe, and runs on the calling thread alone.
Inspection InspectImage(std::string_view bytes);

}  // namespace ds
