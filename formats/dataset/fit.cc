#include "formats/dataset/fit.h"

#include <cmath>

namespace ds {
namespace {

Size Scaled(Size size, double ratio) {
  const auto side = [&](int length) {
    return std::max(1, static_cast<int>(std::lround(length * ratio)));
  };
  return {side(size.width), side(size.height)};
}

float Rescale(double value, int from, int to) { return value * to / from; }

}  // namespace

Box Fit::ToCanvas(const Box& box) const {
  return {Rescale(box.x_min, source.width, content.width) + x,
          Rescale(box.y_min, source.height, content.height) + y,
          Rescale(box.x_max, source.width, content.width) + x,
          Rescale(box.y_max, source.height, content.height) + y};
}

Box Fit::ToSource(const Box& box) const {
  return {Rescale(box.x_min - x, content.width, source.width),
          Rescale(box.y_min - y, content.height, source.height),
          Rescale(box.x_max - x, content.width, source.width),
          Rescale(box.y_max - y, content.height, source.height)};
}

Fit FitTo(Size source, Size canvas, FitMode mode) {
  if (mode == FitMode::kStretch) return {source, canvas, canvas};
  const Size content =
      Scaled(source, std::min(1.0 * canvas.width / source.width,
                              1.0 * canvas.height / source.height));
  if (mode == FitMode::kPad) return {source, content, canvas};
  return {source, content, canvas, (canvas.width - content.width) / 2,
          (canvas.height - content.height) / 2};
}

Fit FitWithin(Size source, int max_side) {
  const double ratio = 1.0 * max_side / std::max(source.width, source.height);
  const Size content = Scaled(source, std::min(ratio, 1.0));
  return {source, content, content};
}

}  // namespace ds
