// Faults that no single shard shows.
#pragma once

#include <string>
#include <vector>

#include "formats/dataset/dataset.h"

namespace ds {

// "shard-missing" and "records-mixed-runs", for `shards` and their `samples`.
std::vector<Problem> CheckShardSets(const std::vector<std::string>& shards,
                                    const std::vector<Sample>& samples);

}  // namespace ds
