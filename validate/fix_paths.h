// dslint --fix and --diff. One fix uncovers the next fault, so the paths are
// linted again and again, with the fixes so far applied in memory. Both give a
// notice of the files that they would not touch.
#pragma once

#include "base/status.h"
#include "validate/fixes.h"
#include "validate/lint_paths.h"

namespace ds {

// Writes all that can be fixed, and returns what is left.
absl::StatusOr<LintResult> FixPaths(const LintRequest& request, bool unsafe);

struct Proposal {
  FixPlan plan;
  LintResult today;  // Only its totals, unless the plan is empty.
};

// What FixPaths would write, but for what a renamed file then uncovers.
absl::StatusOr<Proposal> ProposeFixes(const LintRequest& request, bool unsafe);

}  // namespace ds
