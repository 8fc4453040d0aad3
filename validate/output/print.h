#pragma once

#include <span>
#include <string_view>

#include "base/status.h"
#include "validate/evidence.h"
#include "validate/finding.h"
#include "validate/output/summary.h"

namespace ds {

// Prints to standard output. `format` is text, json, sarif or github; text
// shows only a few findings of each rule, unless `all` is set.
absl::Status PrintFindings(std::span<const Finding> findings,
                           const Summary& summary, const RunContext& context,
                           std::string_view format, bool all);

}  // namespace ds
