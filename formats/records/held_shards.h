// Keeps records readable for a long job, whatever becomes of their names.
#pragma once

#include <memory>
#include <string>

#include "base/files.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Until the process ends, OpenShard gives the files that hold the dataset's
// images now, even once they are removed or replaced. Shards beyond half of
// the system's limit on open files are not held.
void HoldShardsOpen(const Dataset& dataset);

// Thread-safe.
absl::StatusOr<std::shared_ptr<const InputFile>> OpenShard(
    const std::string& path);

}  // namespace ds
