#include "formats/dataset/dataset.h"

#include <algorithm>
#include <utility>

namespace ds {
namespace {

constexpr std::array<std::string_view, 5> kFormatNames = {
    "kitti", "voc", "yolo", "coco", "rec"};

}  // namespace

Box WrittenBox::In(Size size) const {
  const auto [a, b, c, d] = values;
  switch (convention) {
    case Convention::kCorners:
      break;
    case Convention::kOneBasedCorners:
      // Pixel n, counted from 1, covers [n - 1, n).
      return {a - 1, b - 1, c, d};
    case Convention::kCornerAndSize:
      return {a, b, a + c, b + d};
    case Convention::kRelativeCenter:
      return {(a - c / 2) * size.width, (b - d / 2) * size.height,
              (a + c / 2) * size.width, (b + d / 2) * size.height};
  }
  return {a, b, c, d};
}

std::optional<Size> Sample::size() const {
  return header ? header->UprightSize() : declared_size;
}

Box Sample::BoxOf(const Object& object) const {
  return object.written.In(size().value_or(Size{1, 1}));
}

std::string_view ToString(Format format) {
  return kFormatNames[std::to_underlying(format)];
}

std::optional<Format> ParseFormat(std::string_view name) {
  if (name == "records") return Format::kRecords;
  const auto found = std::ranges::find(kFormatNames, name);
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<Format>(found - kFormatNames.begin());
}

}  // namespace ds
