// The data that a conversion spec names.
#pragma once

#include <optional>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "validate/lint_specs.h"
#include "validate/specs/named_paths.h"

namespace ds {

// What becomes SpecEvidence::data: nothing if a path is not found, or for
// SpecScope::kListing. It fills in what else `spec` holds of the data.
absl::StatusOr<std::optional<Dataset>> OpenConversionData(SpecEvidence& spec,
                                                          SpecScope scope,
                                                          NamedPaths& paths);

}  // namespace ds
