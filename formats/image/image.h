// Images in and out. The codec is chosen by magic bytes, never by extension.
// All of it is thread-safe, and runs on the calling thread alone.
#pragma once

#include <opencv2/core/mat.hpp>
#include <string>
#include <string_view>

#include "base/status.h"
#include "formats/dataset/geometry.h"
#include "formats/image/probe.h"

namespace ds {

struct DecodeOptions {
  int channels = 3;           // 3 for RGB, 1 for grey.
  bool keep_16_bits = false;  // Gives CV_16U; 8-bit files are scaled up to it.
  // The decoder may shrink the image where that saves time, but not below this
  // upright size. Zero asks for the full size.
  Size at_least;
};

// The upright pixels. Fails if damage has cost any of them.
absl::StatusOr<cv::Mat> DecodeImage(std::string_view bytes,
                                    const DecodeOptions& options = {});

// Bilinear, and antialiased when it shrinks, for 8 or 16 bits. At the same size
// the result shares its memory with `pixels`.
cv::Mat ResizeImage(const cv::Mat& pixels, Size size);

// `pixels` are RGB or grey.
absl::StatusOr<std::string> EncodeJpeg(const cv::Mat& pixels, int quality = 90);
absl::StatusOr<std::string> EncodePng(const cv::Mat& pixels);

}  // namespace ds
