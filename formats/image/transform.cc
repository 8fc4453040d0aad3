#include "formats/image/transform.h"

#include <algorithm>
#include <opencv2/core.hpp>

#include "formats/image/codecs.h"
#include "formats/image/image.h"
#include "formats/image/jpeg.h"
#include "formats/image/resample.h"

namespace ds {
namespace {

// A photo that is only turned should stay as good as it was.
constexpr int kMinQualityOfTurnedPhotos = 95;

int RoundUp(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// `fit` as the stored image sees it, so that the small result is turned and not
// the large source.
Fit BeforeTurning(const Fit& fit, const Turn& turn) {
  Fit stored{turn.Apply(fit.source), turn.Apply(fit.content),
             turn.Apply(fit.canvas), fit.x, fit.y};
  if (turn.transposes) std::swap(stored.x, stored.y);
  if (turn.flips_x) {
    stored.x = stored.canvas.width - stored.content.width - stored.x;
  }
  if (turn.flips_y) {
    stored.y = stored.canvas.height - stored.content.height - stored.y;
  }
  return stored;
}

// The canvas of one plane, each of whose samples covers `step` pixels a side.
cv::Mat FitPlane(const JpegPlane& plane, const Fit& fit, int step,
                 uint8_t black) {
  cv::Mat canvas(fit.canvas.height / step, fit.canvas.width / step, CV_8U);
  std::fill_n(canvas.data, canvas.total(), black);
  const cv::Rect covered(
      cv::Point(fit.x / step, fit.y / step),
      cv::Point(RoundUp(fit.x + fit.content.width, step) / step,
                RoundUp(fit.y + fit.content.height, step) / step));
  const double scale_x = plane.width / fit.content.width;
  const double scale_y = plane.height / fit.content.height;
  cv::Mat target = canvas(covered);
  Resample(plane.samples,
           {(covered.x * step - fit.x) * scale_x,
            (covered.y * step - fit.y) * scale_y,
            covered.width * step * scale_x, covered.height * step * scale_y},
           target);
  return canvas;
}

// Repeats the last column and row that show through the rest of `plane`. An
// edge there would cost bits, and ring into the picture.
void ExtendEdges(cv::Mat& plane, int width, int height) {
  for (int y = 0; y < height && width < plane.cols; ++y) {
    std::fill_n(plane.ptr(y, width), plane.cols - width,
                *plane.ptr(y, width - 1));
  }
  for (int y = height; y < plane.rows; ++y) {
    std::copy_n(plane.ptr(height - 1), plane.cols, plane.ptr(y));
  }
}

// JPEG to JPEG without leaving YCbCr: no colour conversion either way, and half
// as many samples to scale.
absl::StatusOr<std::string> FitJpegPlanes(const std::vector<JpegPlane>& planes,
                                          const Fit& fit, const Turn& turn,
                                          int quality) {
  Fit in_units = fit;
  in_units.canvas = {RoundUp(fit.canvas.width, kJpegUnitSide),
                     RoundUp(fit.canvas.height, kJpegUnitSide)};
  const Fit stored = BeforeTurning(in_units, turn);
  std::vector<cv::Mat> fitted;
  for (const JpegPlane& plane : planes) {
    const bool is_luma = fitted.empty();
    const int step = is_luma ? 1 : 2;
    fitted.push_back(
        Turned(FitPlane(plane, stored, step, is_luma ? 0 : 128), turn));
    ExtendEdges(fitted.back(), RoundUp(fit.canvas.width, step) / step,
                RoundUp(fit.canvas.height, step) / step);
  }
  return EncodeJpegPlanes(fitted, fit.canvas, quality);
}

absl::StatusOr<cv::Mat> FitPixels(std::string_view bytes,
                                  const ImageHeader& header, const Fit& fit) {
  const bool is_grey = header.channels <= 2;
  ASSIGN_OR_RETURN(const cv::Mat pixels,
                   DecodeImage(bytes, {.channels = is_grey ? 1 : 3,
                                       .keep_16_bits = header.bit_depth > 8,
                                       .at_least = fit.content}));
  cv::Mat canvas =
      cv::Mat::zeros(fit.canvas.height, fit.canvas.width, pixels.type());
  ResizeImage(pixels, fit.content)
      .copyTo(canvas({fit.x, fit.y, fit.content.width, fit.content.height}));
  return canvas;
}

}  // namespace

absl::StatusOr<std::string> FitImage(std::string bytes, const Fit& fit,
                                     int jpeg_quality) {
  ASSIGN_OR_RETURN(const ImageHeader header, ReadImageHeader(bytes));
  if (header.UprightSize() != fit.source) {
    return BadInput({}, "the image is {}, but its boxes are for {}",
                    ToString(header.UprightSize()), ToString(fit.source));
  }
  if (StaysUnchanged(header, fit)) return bytes;
  if (const absl::Status status = CheckImageSize(fit.canvas); !status.ok()) {
    return CannotRun("cannot make an image: {}", MessageOf(status));
  }
  if (header.codec != Codec::kJpeg) {
    ASSIGN_OR_RETURN(const cv::Mat canvas, FitPixels(bytes, header, fit));
    return EncodePng(canvas);
  }
  if (fit.ChangesNothing()) {
    if (auto turned = TurnJpegLosslessly(bytes, header.orientation)) {
      return *std::move(turned);
    }
    jpeg_quality = std::max(jpeg_quality, kMinQualityOfTurnedPhotos);
  }
  const Turn turn = Turn::Of(header.orientation);
  ASSIGN_OR_RETURN(const std::vector<JpegPlane> planes,
                   DecodeJpegPlanes(bytes, turn.Apply(fit.content)));
  if (!planes.empty()) return FitJpegPlanes(planes, fit, turn, jpeg_quality);
  ASSIGN_OR_RETURN(const cv::Mat canvas, FitPixels(bytes, header, fit));
  return EncodeJpeg(canvas, jpeg_quality);
}

bool StaysUnchanged(const ImageHeader& header, const Fit& fit) {
  return header.orientation == 1 && fit.ChangesNothing();
}

Codec CodecAfter(const ImageHeader& header, const Fit& fit) {
  if (StaysUnchanged(header, fit)) return header.codec;
  return header.codec == Codec::kJpeg ? Codec::kJpeg : Codec::kPng;
}

}  // namespace ds
