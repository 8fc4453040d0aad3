// Images for tests, and the alterations that tests make to them.
#pragma once

#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <string>

#include "formats/dataset/geometry.h"

namespace ds {

// Smooth RGB that no flip or turn maps onto itself, with noise of up to `noise`
// levels either way.
cv::Mat SmoothPixels(Size size, int noise = 0, uint64_t seed = 0);

std::string SmoothJpeg(Size size, int noise = 0, uint64_t seed = 0);

// A TIFF structure with only this orientation, as EXIF holds it.
std::string ExifOf(int orientation);

std::string WithOrientation(std::string jpeg, int orientation);

// The mean over all values; infinite if the two differ in size or type.
double MeanDifference(const cv::Mat& a, const cv::Mat& b);

}  // namespace ds
