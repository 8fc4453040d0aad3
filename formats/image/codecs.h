// What this folder needs of each codec. Others use probe.h and image.h.
#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <string>
#include <string_view>

#include "base/status.h"
#include "formats/image/header.h"
#include "formats/image/inspect.h"

namespace ds {

// Pixels as they are stored, before the orientation is applied: grey or RGB,
// of 8 or 16 bits.
struct Decoded {
  cv::Mat pixels;
  Inspection::Damage damage = Inspection::Damage::kNone;
  std::string complaint;
};

// Only JPEGs heed `grey` and `at_least`, which is an upright size.
absl::StatusOr<Decoded> DecodeStored(std::string_view bytes,
                                     const ImageHeader& header, bool grey,
                                     Size at_least);

absl::StatusOr<cv::Mat> DecodeTiff(std::string_view bytes);

// "the JPEG is damaged: `complaint`".
absl::Status DamagedImage(Codec codec, std::string_view complaint);

// What EXIF's `orientation` asks for: first the flips, then the transposition.
struct Turn {
  bool flips_x = false;
  bool flips_y = false;
  bool transposes = false;

  static Turn Of(int orientation) {
    const auto among = [&](int a, int b, int c, int d) {
      return orientation == a || orientation == b || orientation == c ||
             orientation == d;
    };
    return {among(2, 3, 7, 8), among(3, 4, 6, 7), among(5, 6, 7, 8)};
  }

  // A stored size from an upright one, or the reverse.
  Size Apply(Size size) const {
    return transposes ? Size{size.height, size.width} : size;
  }

  cv::Mat Apply(const cv::Mat& stored) const;
};

}  // namespace ds
