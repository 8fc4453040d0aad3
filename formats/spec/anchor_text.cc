#include "formats/spec/anchor_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/lookalikes.h"
#include "base/text.h"

namespace ds {

std::vector<Shape> ParseAnchors(std::string_view text) {
  std::string open;
  std::string numbers = WithPlainCharacters(text);
  const char* pair = nullptr;  // Where the innermost inner bracket opened.
  for (char& c : numbers) {
    if (c == '[' || c == '(') {
      pair = open.empty() ? nullptr : &c;
      open += c == '[' ? ']' : ')';
    } else if (c == ']' || c == ')') {
      if (!open.ends_with(c)) return {};
      open.pop_back();
      // With decimal commas, "(114,94, 60,67)" would pass for two anchors.
      if (pair && SplitFields(std::string_view(pair, &c - pair)).size() != 2)
        return {};
      pair = nullptr;
    } else if (c != ',') {
      continue;
    }
    c = ' ';
  }
  const std::vector<std::string_view> sizes = SplitFields(numbers);
  if (!open.empty() || sizes.size() % 2 != 0) return {};
  std::vector<Shape> anchors;
  for (size_t i = 0; i < sizes.size(); i += 2) {
    const float width = ParseNumber(sizes[i]).value_or(0);
    const float height = ParseNumber(sizes[i + 1]).value_or(0);
    if (width <= 0 || height <= 0 || std::isinf(width * height)) return {};
    anchors.push_back({width, height});
  }
  return anchors;
}

std::string PrintAnchors(std::span<const Shape> anchors) {
  std::vector<std::string> pairs;
  pairs.reserve(anchors.size());
  for (const Shape& anchor : anchors) {
    pairs.push_back(
        fmt::format("({:.2f}, {:.2f})", anchor.width, anchor.height));
  }
  return fmt::format("[{}]", fmt::join(pairs, ", "));
}

std::vector<TextEdit> WriteAnchors(const Spec& spec, const Field& network,
                                   std::vector<Shape> anchors, size_t heads) {
  std::ranges::stable_sort(anchors, std::greater(), [](Shape anchor) {
    return anchor.width * anchor.height;
  });
  const size_t each = anchors.size() / heads;
  std::vector<TextEdit> edits;
  for (size_t i = 0; i < heads; ++i) {
    const std::string text =
        PrintAnchors(std::span(anchors).subspan(i * each, each));
    std::vector<TextEdit> edit = spec.Edit(network[kAnchorFields[i]], text);
    if (edit.empty()) return {};
    edits.push_back(std::move(edit.front()));
  }
  return edits;
}

}  // namespace ds
