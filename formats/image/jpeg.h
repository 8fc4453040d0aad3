// JPEG through libjpeg-turbo, for this folder. Sizes are as stored.
#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/image/codecs.h"

namespace ds {

// Shrinks by 2, 4 or 8 as far as `at_least` allows, unless that is zero.
absl::StatusOr<Decoded> DecodeJpeg(std::string_view bytes, bool grey,
                                   Size at_least);

// Some cameras write all the pixels and then no end marker.
bool LacksOnlyItsEndMarker(std::string_view bytes);

// One component: Y, Cb or Cr.
struct JpegPlane {
  cv::Mat samples;
  // How many of them the image spans. The last may lie partly outside it.
  double width = 0;
  double height = 0;
};

// As DecodeJpeg, without converting colours, and failing if pixels are lost.
// Gives Y alone, all three, or nothing for the rare JPEG in other colours.
absl::StatusOr<std::vector<JpegPlane>> DecodeJpegPlanes(std::string_view bytes,
                                                        Size at_least);

// The side of the square that 4:2:0 codes as one unit.
inline constexpr int kJpegUnitSide = 16;

// `planes` are Y alone, or Y and then Cb and Cr at half its size. Y's sides are
// those of `size`, rounded up to whole units.
absl::StatusOr<std::string> EncodeJpegPlanes(const std::vector<cv::Mat>& planes,
                                             Size size, int quality);

// Moves the coded blocks, and drops the metadata. Gives nothing if a partial
// block would have to leave the right or bottom edge.
std::optional<std::string> TurnJpegLosslessly(std::string_view bytes,
                                              int orientation);

}  // namespace ds
