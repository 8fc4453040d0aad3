#include "train/data/pixels.h"

#include <algorithm>

#include "formats/image/planes.h"
#include "formats/image/probe.h"

namespace ds {
namespace {

int64_t WithSlack(int64_t bytes) {
  return (bytes / kPlaneSlack + 2) * kPlaneSlack;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Pixels>> Pixels::Load(const Sample& sample,
                                                     const InputConfig& input,
                                                     Resolution resolution) {
  ASSIGN_OR_RETURN(const std::string file, ReadImageBytes(sample.image));
  const absl::StatusOr<Planes> planes =
      DecodePlanes(file, {.size = resolution.size,
                          .most_chroma = resolution.most_chroma,
                          .channels = input.channels,
                          .keep_16_bits = input.bit_depth == 16});
  RETURN_IF_ERROR(WithLocation(planes.status(), {sample.image.path}));
  return std::make_shared<Pixels>(*planes);
}

int64_t Pixels::MostBytes(const Sample& sample, const InputConfig& input,
                          Resolution resolution) {
  const ImageHeader header =
      sample.header.value_or(ImageHeader{.codec = Codec::kPng});
  const Size others = input.channels == 1 || header.channels <= 2 ? Size()
                      : header.codec == Codec::kJpeg ? resolution.most_chroma
                                                     : resolution.size;
  return WithSlack((resolution.size.Area() + 2 * others.Area()) *
                   input.bit_depth / 8);
}

Pixels::Pixels(const Planes& planes)
    : shape_{.plane_count = static_cast<int>(planes.samples.size()),
             .ycbcr = planes.ycbcr,
             .deep = planes.samples[0].depth() == CV_16U} {
  const cv::Mat& first = planes.samples[0];
  int64_t used = 0;
  for (int p = 0; p < shape_.plane_count; ++p) {
    const cv::Mat& plane = planes.samples[p];
    const cv::Size2f spanned =
        cv::Size2d(plane.size()) - (p > 0 ? planes.overhang : cv::Size2d());
    shape_.planes[p] = {.size = {plane.cols, plane.rows},
                        .scale_x = spanned.width / first.cols,
                        .scale_y = spanned.height / first.rows};
    used += plane.total() * plane.elemSize();
  }
  byte_count_ = WithSlack(used);
  bytes_ = std::make_unique_for_overwrite<uint8_t[]>(byte_count_);
  uint8_t* next = bytes_.get();
  for (const cv::Mat& plane : planes.samples) {
    plane.copyTo(cv::Mat(plane.size(), plane.type(), next));
    next += plane.total() * plane.elemSize();
  }
  std::fill_n(next, byte_count_ - used, 0);
}

PixelView Pixels::ViewAt(const uint8_t* address) const {
  PixelView view = shape_;
  for (Plane& plane : view.planes) {
    plane.bytes = address;
    address += plane.size.Area() * (view.deep ? 2 : 1);
  }
  return view;
}

}  // namespace ds
