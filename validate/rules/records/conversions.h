// What a conversion spec and its data tell of records.
#pragma once

#include "validate/rule.h"

namespace ds {

// For shard-empty: a fold with fewer images than num_shards.
void CheckShardCount(const SpecEvidence& spec, Reporter& report);

// For records-stale: a training spec's shards that TAO wrote, against
// the labels that their conversion spec names.
void CompareRecordsWithLabels(const SpecEvidence& spec, Reporter& report);

}  // namespace ds
