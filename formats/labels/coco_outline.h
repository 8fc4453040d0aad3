// COCO's `segmentation`. `outline` is the file's text from that value on.
#pragma once

#include <optional>
#include <string_view>

#include "formats/dataset/geometry.h"

namespace ds {

// Not for null, [], [[]] or {}.
bool HasOutline(std::string_view outline);

// Polygons only: a mask comes with a box wherever it is written.
std::optional<Box> BoxOfPolygons(std::string_view outline);

}  // namespace ds
