#include "tests/support/images.h"

#include <opencv2/core.hpp>

#include "base/random.h"
#include "formats/image/image.h"

namespace ds {

cv::Mat SmoothPixels(Size size, int noise, uint64_t seed) {
  Random random{seed};
  cv::Mat_<cv::Vec3b> pixels(size.height, size.width);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const double across = (x + 0.5) / size.width;
      const double down = (y + 0.5) / size.height;
      const double grain = random.Uniform(-noise, noise);
      pixels(y, x) =
          cv::Vec3d(40 + 180 * across + grain, 60 + 120 * down + grain,
                    200 - 150 * across * down + grain);
    }
  }
  return pixels;
}

std::string SmoothJpeg(Size size, int noise, uint64_t seed) {
  return EncodeJpeg(SmoothPixels(size, noise, seed)).value();
}

std::string ExifOf(int orientation) {
  using namespace std::string_literals;
  return "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"s +
         static_cast<char>(orientation) + std::string(7, 0);
}

std::string WithOrientation(std::string jpeg, int orientation) {
  using namespace std::string_literals;
  return jpeg.insert(2, "\xFF\xE1\0\x22"s + "Exif\0\0"s + ExifOf(orientation));
}

double MeanDifference(const cv::Mat& a, const cv::Mat& b) {
  if (a.size() != b.size() || a.type() != b.type()) return INFINITY;
  return cv::norm(a, b, cv::NORM_L1) / (a.total() * a.channels());
}

}  // namespace ds
