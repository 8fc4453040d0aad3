// The offending line of a finding.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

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

// For sorted findings, the time is in step with their number and their files.
class Excerpts {
 public:
  // Specs are read through `context`, and data through a finding's evidence.
  explicit Excerpts(const RunContext& context) : context_(context) {}

  // Empty if the finding has no line.
  std::optional<Excerpt> Of(const Finding& finding);

 private:
  std::string_view MarkedPart(std::string_view text, const Finding& finding);

  const RunContext& context_;
  // The line that was looked for last.
  std::string path_;
  int line_ = 1;
  size_t line_start_ = 0;
};

// Where an object takes several lines, as in VOC and COCO, moves a finding
// about its box to the line of its numbers, which is the one an excerpt shows.
void PlaceAtNumbers(std::span<Finding> findings);

}  // namespace ds
