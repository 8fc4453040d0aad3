// Images as separate planes. A JPEG stays in YCbCr, which spares the decoder
// its colour conversion and usually takes half the bytes of RGB.
#pragma once

#include <opencv2/core/mat.hpp>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/geometry.h"

namespace ds {

struct PlaneOptions {
  Size size;  // To which the upright image is resized.
  // Cb and Cr are no finer than this, or than in the file. Without it, a JPEG
  // comes as the very RGB of DecodeImage.
  Size most_chroma;
  int channels = 3;  // 1 asks for grey.
  bool keep_16_bits = false;
};

struct ImagePlanes {
  // Grey alone; or R, G and B; or Y, Cb and Cr.
  std::vector<cv::Mat> samples;
  bool ycbcr = false;
  // Where a side is odd, the last Cb and Cr reach past the image by so much of
  // a sample.
  cv::Size2d overhang;
};

// Upright, and resized as by ResizeImage. Fails if damage has cost any pixels.
absl::StatusOr<ImagePlanes> DecodePlanes(std::string_view bytes,
                                         const PlaneOptions& options);

}  // namespace ds
