// Pictures that cost a codec what photos do, and that no search for copies
// confuses. They are not worth training on.
#pragma once

#include <opencv2/core/mat.hpp>
#include <string>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Goes up when the pictures change, so that caches are made again.
inline constexpr int kPhotosVersion = 1;

struct PhotoSet {
  int count = 0;
  // Of most. Every fifth is upright, and every fifth a little less high.
  Size size;
};

// JPEGs of quality 90. These have about 2.4 bits a pixel, between PASCAL VOC's
// or COCO's photos and video frames; a phone's have 1.8.
inline constexpr PhotoSet kPhotos = {10'000, {640, 480}};
inline constexpr PhotoSet kLargePhotos = {48, {4000, 3000}};
inline constexpr PhotoSet kSmallPhotos = {100'000, {96, 72}};

// One to six boxes an image, of 20 classes. Every tenth image is in `val`.
Dataset PlanPhotos(const PhotoSet& set);

// In RGB; the same for the same name.
cv::Mat DrawPhoto(const Sample& sample);

// Laid out as formats/labels/dataset_writer.h says.
absl::Status WritePhotos(const PhotoSet& set, Format format,
                         const std::string& folder);

}  // namespace ds
