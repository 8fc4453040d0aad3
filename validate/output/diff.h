// What fixes would change.
#pragma once

#include <string>

#include "base/status.h"
#include "validate/fixes.h"

namespace ds {

// A unified diff, with paths from the working directory. `patch -p0` takes it
// where the files are plain UTF-8. For a terminal its lines are made printable.
absl::StatusOr<std::string> DiffOf(const FixPlan& plan, bool for_terminal);

}  // namespace ds
