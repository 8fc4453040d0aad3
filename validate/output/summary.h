// The totals of a run, which every output form ends with.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "validate/finding.h"

namespace ds {

struct Summary {
  int64_t images = 0;
  int64_t boxes = 0;    // Without ignore regions.
  int64_t unsized = 0;  // Images of unknown size, whose boxes went unmeasured.
  int64_t specs = 0;
  int64_t errors = 0;
  int64_t warnings = 0;
  int64_t notes = 0;
  int64_t safe_fixes = 0;
  int64_t unsafe_fixes = 0;
  int64_t fixed = 0;
  int64_t in_baseline = 0;

  void Add(const Dataset& dataset);
  void Add(const Finding& finding);

  // "Checked 364 images and 4,888 boxes: 2 errors, 1 note.", and a line each
  // on fixes and on what was skipped, where there is something to say.
  std::vector<std::string> Lines() const;
};

// Cuts sorted findings into runs of one rule and severity.
std::vector<std::span<const Finding>> GroupByRule(
    std::span<const Finding> findings);

// What a finding's fix does, in its rule's words.
std::string_view FixTitle(const Finding& finding);

}  // namespace ds
