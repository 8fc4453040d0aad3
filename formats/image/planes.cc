#include "formats/image/planes.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "formats/image/codecs.h"
#include "formats/image/image.h"
#include "formats/image/jpeg.h"
#include "formats/image/resample.h"

namespace ds {
namespace {

cv::Mat Resized(const JpegPlane& plane, Size size) {
  if (plane.width == size.width && plane.height == size.height)
    return plane.samples;
  cv::Mat resized(size.height, size.width, CV_8U);
  Resample(plane.samples, {0, 0, plane.width, plane.height}, resized);
  return resized;
}

ImagePlanes Upright(const std::vector<JpegPlane>& stored, const Turn& turn,
                    const PlaneOptions& options) {
  ImagePlanes planes = {
      {Turned(Resized(stored[0], turn.Apply(options.size)), turn)}};
  if (stored.size() == 1) return planes;
  const Size most = turn.Apply(options.most_chroma);
  const Size chroma = {std::min(most.width, stored[1].samples.cols),
                       std::min(most.height, stored[1].samples.rows)};
  planes.ycbcr = true;
  if (!turn.flips_x && !turn.flips_y && !turn.transposes &&
      stored[1].samples.size() == cv::Size(chroma.width, chroma.height) &&
      stored[1].width == stored[2].width &&
      stored[1].height == stored[2].height) {
    planes.samples.insert(planes.samples.end(),
                          {stored[1].samples, stored[2].samples});
    planes.overhang = {chroma.width - stored[1].width,
                       chroma.height - stored[1].height};
    return planes;
  }
  for (const int i : {1, 2})
    planes.samples.push_back(Turned(Resized(stored[i], chroma), turn));
  return planes;
}

}  // namespace

absl::StatusOr<ImagePlanes> DecodePlanes(std::string_view bytes,
                                         const PlaneOptions& options) {
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(bytes));
  if (header.codec == Codec::kJpeg && options.channels == 3 &&
      !options.keep_16_bits && options.most_chroma.Area() > 0) {
    const Turn turn = Turn::Of(header.orientation);
    ASSIGN_OR_RETURN(const std::vector<JpegPlane> stored,
                     DecodeJpegPlanes(bytes, turn.Apply(options.size)));
    if (!stored.empty()) return Upright(stored, turn, options);
  }
  ASSIGN_OR_RETURN(
      const cv::Mat pixels,
      DecodeImage(bytes,
                  {.channels = header.channels <= 2 ? 1 : options.channels,
                   .keep_16_bits = options.keep_16_bits,
                   .at_least = options.size}));
  ImagePlanes planes;
  cv::split(ResizeImage(pixels, options.size), planes.samples);
  return planes;
}

}  // namespace ds
