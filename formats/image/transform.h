// From one image file's bytes to another's, for conversions. Thread-safe.
#pragma once

#include <string>

#include "base/status.h"
#include "formats/dataset/fit.h"
#include "formats/image/header.h"

namespace ds {

inline constexpr int kDefaultJpegQuality = 90;

// The image, upright and without an EXIF orientation, placed as `fit` says on
// a black canvas. `fit.source` must be its upright size. An upright image that
// `fit` does not change comes back as it is, and a JPEG that only needs turning
// is turned without loss if its sides are whole blocks. Grey stays grey, and 16
// bits stay 16 bits.
absl::StatusOr<std::string> FitImage(std::string bytes, const Fit& fit,
                                     int jpeg_quality = kDefaultJpegQuality);

// Whether FitImage would return the bytes as they are.
bool StaysUnchanged(const ImageHeader& header, const Fit& fit);

// The codec of FitImage's result. Of the images that change, JPEGs stay JPEGs
// and all others become PNGs.
Codec CodecAfter(const ImageHeader& header, const Fit& fit);

}  // namespace ds
