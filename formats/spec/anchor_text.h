// Anchors as a YOLO spec writes them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/geometry.h"
#include "formats/spec/spec.h"

namespace ds {

// The pairs in a string such as "[(114.94, 60.67), (159.06, 114.59)]", which
// TAO evaluates as Python. Empty unless it is balanced and all sizes are
// positive.
std::vector<Shape> ParseAnchors(std::string_view text);
std::string PrintAnchors(std::span<const Shape> anchors);

// The fields of YoloConfig::heads, in their order.
inline constexpr std::string_view kAnchorFields[] = {
    "big_anchor_shape", "mid_anchor_shape", "small_anchor_shape"};

// The edits that deal `anchors` to the first `heads` of those fields in
// `network`, the largest first.
std::vector<TextEdit> WriteAnchors(const Spec& spec, const Field& network,
                                   std::vector<Shape> anchors, size_t heads);

}  // namespace ds
