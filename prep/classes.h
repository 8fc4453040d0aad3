// Renaming, merging and dropping classes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Gives each class the name that `rename` returns. Classes that get the same
// name become one, where the first of them stood. An empty name drops the class
// with its boxes, whose number is returned.
int64_t RenameClasses(
    Dataset& dataset,
    const std::function<std::string(const std::string&)>& rename);

// Applies --map's "OLD=NEW" and "OLD=" all at once, so two names can swap. Each
// OLD must be a class of one of the datasets. Returns the boxes dropped.
absl::StatusOr<int64_t> MapClasses(std::span<const std::string> rules,
                                   std::span<Dataset> datasets);

// Appends the samples of `other`, matching classes by name.
void Append(Dataset other, Dataset& dataset);

// The error for a `flag` whose `name` is none of `classes`.
absl::Status NoSuchClass(std::string_view flag, const std::string& name,
                         std::span<const std::string> classes);

}  // namespace ds
