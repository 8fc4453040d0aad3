// The offending line of a finding.
#pragma once

#include <optional>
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

}  // namespace ds
