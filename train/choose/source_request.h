// From a dataset to the request for a spec that trains on it.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "formats/open_dataset.h"
#include "train/choose/choices.h"
#include "validate/training_input.h"

namespace ds {

// Whether `dstrain PATH` names a dataset, and not a spec.
bool IsSource(const std::string& path);

// The NAME in runs/NAME: a spec's stem, or a dataset's folder.
std::string RunNameOf(const std::string& path);

// `request` has a source for its path. Reads that, prints each choice with its
// reason, and gives the request the choices. The request's own flags count as
// wishes.
absl::StatusOr<SpecRequest> WithChoices(SpecRequest request,
                                        const SourceOptions& options,
                                        Wishes wishes);

// Whether the spec that a results folder keeps was chosen for a card. Empty if
// it has none that was chosen.
std::optional<bool> WasChosenForCuda(const std::string& results);

}  // namespace ds
