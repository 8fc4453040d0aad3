#include "formats/dataset/geometry.h"

#include <fmt/core.h>

#include <charconv>

namespace ds {
namespace {

// 0 unless the whole text is an integer.
int ParseSide(std::string_view text) {
  int side = 0;
  const auto result =
      std::from_chars(text.data(), text.data() + text.size(), side);
  return result.ptr == text.data() + text.size() ? side : 0;
}

}  // namespace

std::string ToString(Size size) {
  return fmt::format("{}x{}", size.width, size.height);
}

std::optional<Size> ParseSize(std::string_view text) {
  const size_t cross = text.find_first_of("xX");
  if (cross == std::string_view::npos) return std::nullopt;
  const Size size = {ParseSide(text.substr(0, cross)),
                     ParseSide(text.substr(cross + 1))};
  if (size.width <= 0 || size.height <= 0) return std::nullopt;
  return size;
}

}  // namespace ds
