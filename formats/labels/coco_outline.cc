#include "formats/labels/coco_outline.h"

#include <algorithm>
#include <iterator>

#include "formats/labels/json.h"
#include "formats/labels/label_file.h"

namespace ds {

bool HasOutline(std::string_view outline) {
  const size_t first = outline.find_first_not_of("[{ \t\r\n");
  return first != outline.npos && first > 0 && outline[first] != ']' &&
         outline[first] != '}';
}

std::optional<Box> BoxOfPolygons(std::string_view outline) {
  std::vector<std::string_view> numbers;
  if (!outline.starts_with('[')) return std::nullopt;
  for (const std::string_view part : JsonChildren(JsonValueAt(outline))) {
    if (!part.starts_with('[')) numbers.push_back(part);
    std::ranges::copy(JsonChildren(part), std::back_inserter(numbers));
  }
  std::vector<float> points;
  for (const std::string_view number : numbers) {
    const std::optional<float> value = ParseFloat(number);
    if (!value) return std::nullopt;
    points.push_back(*value);
  }
  if (points.size() < 4) return std::nullopt;
  return EnclosingBox(points);
}

}  // namespace ds
