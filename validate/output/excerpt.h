// The offending line of a finding.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "validate/evidence.h"
#include "validate/finding.h"

namespace ds {

// Printable, and cut to about 100 columns around `marked`.
struct Excerpt {
  int line = 0;
  std::string before;
  std::string marked;  // Several lines are joined into one.
  std::string after;
};

// Empty if the finding has no line.
std::optional<Excerpt> ExcerptOf(const Finding& finding,
                                 const RunContext& context);

// Where an object takes several lines, as in VOC and COCO, moves a finding
// about its box to the line of its numbers, which is the one an excerpt shows.
void PlaceAtNumbers(std::span<Finding> findings);

}  // namespace ds
