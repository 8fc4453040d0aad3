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
// reason, and gives the request the choices and the dataset. The request's own
// flags count as wishes.
absl::StatusOr<SpecRequest> WithChoices(SpecRequest request,
                                        SourceOptions options, Wishes wishes);

struct Hardware {
  bool cuda = false;
  int ranks = 1;

  bool operator==(const Hardware&) const = default;
};

// What the spec that a results folder keeps was chosen for. Empty if it has
// none that was chosen.
std::optional<Hardware> ChosenFor(const std::string& results);

}  // namespace ds
