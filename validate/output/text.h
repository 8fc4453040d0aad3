// Findings for a terminal.
#pragma once

#include <span>
#include <string>

#include "validate/evidence.h"
#include "validate/finding.h"

namespace ds {

struct TextStyle {
  bool color = false;
  bool all = false;  // Every finding, not a few of each rule.
};

// For each rule its count, a few places, the offending line with a caret, and
// the mend. The more rules there are, the fewer places each gets, so the length
// does not depend on the dataset's size. `findings` are sorted.
std::string FindingsAsText(std::span<const Finding> findings,
                           const RunContext& context, TextStyle style);

}  // namespace ds
