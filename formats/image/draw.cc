#include "formats/image/draw.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "formats/dataset/fit.h"
#include "formats/image/image.h"

namespace ds {
namespace {

constexpr int kFont = cv::FONT_HERSHEY_SIMPLEX;

// Light enough for black text. None is red or grey, which have meanings.
cv::Scalar ColorOf(const LabelledBox& box) {
  if (box.rgb) return cv::Scalar((*box.rgb)[0], (*box.rgb)[1], (*box.rgb)[2]);
  const int color = box.color;
  constexpr std::array<uint32_t, 10> kPalette = {
      0x2EE66B, 0x38B6FF, 0xFFD21F, 0xE879F9, 0x22E3DA,
      0xFF9F43, 0xA9A2FF, 0xC3F53C, 0xFFA8C5, 0xE8CFA0};
  const uint32_t rgb = color == LabelledBox::kRed ? 0xFF4040
                       : color < 0 ? 0xB4B4B4
                                   : kPalette[color % kPalette.size()];
  return cv::Scalar(rgb >> 16, rgb >> 8 & 0xFF, rgb & 0xFF);
}

// The pixels that a box covers. One outside the image is drawn along its edge.
cv::Rect RectOf(const Box& box, const cv::Mat& pixels) {
  const auto pixel = [](float value, int count) {
    return cvRound(std::fmin(std::fmax(value, 0), count - 1));
  };
  const cv::Rect between(
      cv::Point(pixel(box.x_min, pixels.cols), pixel(box.y_min, pixels.rows)),
      cv::Point(pixel(box.x_max - 1, pixels.cols),
                pixel(box.y_max - 1, pixels.rows)));
  return between + cv::Size(1, 1);
}

// On a tab above the box, or inside it where there is no room.
void DrawText(const LabelledBox& box, double scale, cv::Mat& pixels) {
  const int weight = std::max(1, cvRound(scale * 1.5));
  int descent = 0;
  const cv::Size text =
      cv::getTextSize(box.text, kFont, scale, weight, &descent);
  const cv::Size tab(text.width + 3, text.height + descent + 2);
  const cv::Rect rect = RectOf(box.box, pixels);
  const cv::Point corner(std::max(0, std::min(rect.x, pixels.cols - tab.width)),
                         rect.y >= tab.height ? rect.y - tab.height : rect.y);
  cv::rectangle(pixels, {corner, tab}, ColorOf(box), cv::FILLED);
  cv::putText(pixels, box.text, corner + cv::Point(2, text.height + 1), kFont,
              scale, {0, 0, 0}, weight, cv::LINE_AA);
}

}  // namespace

std::vector<LabelledBox> LabelledBoxesOf(const Sample& sample,
                                         std::span<const std::string> classes) {
  std::vector<LabelledBox> boxes;
  for (const Object& object : sample.objects) {
    std::string text = std::to_string(object.label);
    if (object.label == Object::kNoClass) text = "ignored";
    if (object.label >= 0 && object.label < std::ssize(classes)) {
      text = classes[object.label];
    }
    if (object.score) text += fmt::format(" {:.2f}", *object.score);
    const bool is_grey = object.ignore || object.label < 0;
    boxes.push_back({sample.BoxOf(object), std::move(text),
                     is_grey ? LabelledBox::kGrey : object.label});
  }
  return boxes;
}

void DrawBoxes(std::span<const LabelledBox> boxes, cv::Mat& pixels) {
  const int side = std::max(pixels.cols, pixels.rows);
  for (const LabelledBox& box : boxes) {
    cv::rectangle(pixels, RectOf(box.box, pixels), ColorOf(box),
                  box.line_width > 0 ? box.line_width : 1 + side / 500);
  }
  // Afterwards, so that no line crosses a text.
  for (const LabelledBox& box : boxes) {
    if (!box.text.empty()) DrawText(box, std::max(0.35, side / 1500.0), pixels);
  }
}

absl::StatusOr<cv::Mat> RenderBoxes(const ImageSource& image,
                                    std::span<const LabelledBox> boxes,
                                    int max_side) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadImageBytes(image));
  const absl::StatusOr<ImageHeader> header = ReadImageHeader(bytes);
  if (!header.ok()) return WithLocation(header.status(), {image.path});
  const Fit fit = FitWithin(header->UprightSize(), max_side);
  const absl::StatusOr<cv::Mat> decoded =
      DecodeImage(bytes, {.at_least = fit.content});
  if (!decoded.ok()) return WithLocation(decoded.status(), {image.path});
  cv::Mat pixels = ResizeImage(*decoded, fit.content);
  std::vector<LabelledBox> moved(boxes.begin(), boxes.end());
  for (LabelledBox& box : moved) box.box = fit.ToCanvas(box.box);
  DrawBoxes(moved, pixels);
  return pixels;
}

}  // namespace ds
