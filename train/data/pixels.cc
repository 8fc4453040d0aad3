#include "train/data/pixels.h"

#include <algorithm>

#include "formats/image/planes.h"
#include "formats/image/probe.h"

namespace ds {
namespace {

int64_t WithSlack(int64_t bytes) {
  return (bytes / kPlaneSlack + 2) * kPlaneSlack;
}

int64_t BytesIn(const cv::Mat& plane) {
  return plane.total() * plane.elemSize();
}

int64_t BytesIn(const Plane& plane, bool deep) {
  return plane.size.Area() * (deep ? 2 : 1);
}

// As Plane describes them. A JPEG's planes mostly are so already.
std::shared_ptr<uint8_t[]> GaplessRows(const cv::Mat& plane) {
  const int64_t bytes = BytesIn(plane);
  if (plane.u != nullptr && plane.isContinuous() &&
      plane.datalimit - plane.data >= bytes + kPlaneSlack) {
    return {std::make_shared<cv::Mat>(plane), plane.data};
  }
  std::shared_ptr<uint8_t[]> copy =
      std::make_unique_for_overwrite<uint8_t[]>(bytes + kPlaneSlack);
  plane.copyTo(cv::Mat(plane.size(), plane.type(), copy.get()));
  std::fill_n(copy.get() + bytes, kPlaneSlack, 0);
  return copy;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Pixels>> Pixels::Load(const Sample& sample,
                                                     const InputConfig& input,
                                                     Resolution resolution) {
  ASSIGN_OR_RETURN(const std::string file, ReadImageBytes(sample.image));
  const absl::StatusOr<ImagePlanes> planes =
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

Pixels::Pixels(const ImagePlanes& planes)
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
    planes_[p] = GaplessRows(plane);
    used += BytesIn(plane);
  }
  byte_count_ = WithSlack(used);
}

PixelView Pixels::ViewOnHost() const {
  PixelView view = shape_;
  for (int p = 0; p < view.plane_count; ++p)
    view.planes[p].bytes = planes_[p].get();
  return view;
}

void Pixels::PackInto(uint8_t* address) const {
  uint8_t* const end = address + byte_count_;
  for (int p = 0; p < shape_.plane_count; ++p) {
    address = std::copy_n(planes_[p].get(),
                          BytesIn(shape_.planes[p], shape_.deep), address);
  }
  std::fill(address, end, 0);
}

PixelView Pixels::ViewAt(const uint8_t* address) const {
  PixelView view = shape_;
  for (Plane& plane : view.planes) {
    plane.bytes = address;
    address += BytesIn(plane, view.deep);
  }
  return view;
}

}  // namespace ds
