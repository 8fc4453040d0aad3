#include "formats/labels/label_file.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace ds {

int Labels::LabelOf(std::string_view name) {
  const auto found = classes.find(name);
  if (found != classes.end()) return found->second;
  return classes.emplace(name, classes.size()).first->second;
}

bool Labels::Add(Object object, std::string_view part, TextFile& file) {
  if (objects.size() == kMaxBoxesPerImage) {
    file.Report(part, TooManyBoxes());
    return false;
  }
  object.source = file.SpanOf(part);
  objects.push_back(std::move(object));
  return true;
}

TextFile::Fault TooManyBoxes() {
  return {"label-parse-error",
          fmt::format("more than {} boxes for one image",
                      WithCommas(kMaxBoxesPerImage)),
          "cut the image into tiles"};
}

std::optional<float> ParseFloat(std::string_view token) {
  const std::optional<double> number = ParseNumber(token);
  if (!number || std::abs(*number) > std::numeric_limits<float>::max()) {
    return std::nullopt;
  }
  return static_cast<float>(*number);
}

std::optional<Size> DeclaredSize(std::string_view width,
                                 std::string_view height) {
  const auto side = [](std::string_view text) {
    const double pixels = ParseNumber(text).value_or(0);
    return pixels >= 1 && pixels < 1e9 ? static_cast<int>(std::lround(pixels))
                                       : 0;
  };
  const Size size = {side(width), side(height)};
  if (size.Area() == 0) return std::nullopt;
  return size;
}

Box EnclosingBox(std::span<const float> points) {
  Box box = {points[0], points[1], points[0], points[1]};
  for (size_t i = 2; i + 1 < points.size(); i += 2) {
    box = {std::min(box.x_min, points[i]), std::min(box.y_min, points[i + 1]),
           std::max(box.x_max, points[i]), std::max(box.y_max, points[i + 1])};
  }
  return box;
}

}  // namespace ds
