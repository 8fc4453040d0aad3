// What this folder needs of each codec. Others use probe.h and image.h.
#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <string>
#include <string_view>

#include "base/status.h"
#include "formats/image/header.h"
#include "formats/image/inspect.h"
#include "formats/image/turn.h"

namespace ds {

// Pixels as they are stored, before the orientation is applied: grey or RGB,
// of 8 or 16 bits. There are none if any are lost.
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

cv::Mat Turned(const cv::Mat& stored, const Turn& turn);

}  // namespace ds
