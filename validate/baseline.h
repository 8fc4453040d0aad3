// A file of accepted findings, for adopting dslint on an old dataset.
//
// Each line holds a rule, a path from the file's folder, a key for the box if
// one is concerned, and a count, between tabs. It names no line numbers, so a
// finding stays accepted when the rows around it change.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "validate/finding.h"

namespace ds {

absl::Status WriteBaseline(const std::string& path,
                           std::span<const Finding> findings);

// Takes the findings that the baseline accepts out of `findings`, and returns
// them. One that stands for more faults than it did is no longer accepted.
absl::StatusOr<std::vector<Finding>> TakeAccepted(
    const std::string& path, std::vector<Finding>& findings);

}  // namespace ds
