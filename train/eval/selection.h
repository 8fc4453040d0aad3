// From a dataset as it lies to the part that a model is scored on.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Leaves only the samples of one split, and their problems. `split` may be
// spelled as the source does, or be "all". Empty means `val`, or else `test`,
// or else all, with a notice.
absl::Status KeepSplit(std::string_view split, Dataset& dataset);

// The index of the exact spelling of `name`, or else of one that differs only
// in case or in underscores for spaces.
std::optional<int> FindClass(const std::vector<std::string>& classes,
                             const std::string& name);

// Labels the objects by `classes`. A name goes through `mapping` if it is a key
// there, and then through FindClass. Objects of other classes are left out,
// with a notice; it fails if that leaves none.
absl::Status AdoptClasses(const std::vector<std::string>& classes,
                          const std::map<std::string, std::string>& mapping,
                          Dataset& dataset);

}  // namespace ds
