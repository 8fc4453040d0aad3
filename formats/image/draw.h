// Pictures of boxes, for people to look at. Thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

struct LabelledBox {
  static constexpr int kGrey = -1;
  static constexpr int kRed = -2;

  Box box;
  std::string text;  // May be empty. What is not ASCII shows as "?".
  int color = 0;     // A class's index, or one of the two above.
  std::optional<std::array<uint8_t, 3>> rgb;  // In place of that colour.
  int line_width = 0;                         // 0 suits the image's size.
};

// A sample's objects under the names of their classes, with their scores if
// they have any. Ignored regions are grey.
std::vector<LabelledBox> LabelledBoxesOf(const Sample& sample,
                                         std::span<const std::string> classes);

// Draws on 8-bit RGB. Boxes may be inverted, or lie outside the image.
void DrawBoxes(std::span<const LabelledBox> boxes, cv::Mat& pixels);

// The upright image in RGB, shrunk until no side exceeds `max_side`, with
// `boxes` on it. They are in pixels of the full-sized image.
absl::StatusOr<cv::Mat> RenderBoxes(const ImageSource& image,
                                    std::span<const LabelledBox> boxes,
                                    int max_side);

}  // namespace ds
