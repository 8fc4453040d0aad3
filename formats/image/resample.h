// Antialiased scaling. OpenCV's INTER_AREA is several times slower at ratios
// that are not whole, and cannot take a source that ends within a pixel.
#pragma once

#include <opencv2/core/mat.hpp>

namespace ds {

// Fills `target` with the part `window` of `source`, through the triangle
// filter that Pillow and PyTorch call antialiased bilinear. The edge pixels
// stand in for what lies outside. Both have the same type, of 8 or 16 bits.
// Every processor gives the same result.
void Resample(const cv::Mat& source, const cv::Rect2d& window, cv::Mat& target);

}  // namespace ds
