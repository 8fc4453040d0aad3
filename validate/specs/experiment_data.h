// The data that a training spec names, as one dataset.
#pragma once

#include <optional>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "validate/lint_specs.h"
#include "validate/specs/named_paths.h"

namespace ds {

// What becomes SpecEvidence::data, or nothing if a source is not found. It
// fills in what else `spec` holds of the data.
//
// Validation samples are those of the validation sources; without any, those
// of the validation fold or of `val` shards that a training pattern matches.
// `val` and `test` shards are never trained on.
absl::StatusOr<std::optional<Dataset>> OpenExperimentData(SpecEvidence& spec,
                                                          SpecScope scope,
                                                          NamedPaths& paths);

}  // namespace ds
