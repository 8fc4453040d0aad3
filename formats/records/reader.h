// Reading shards: ours, with their manifest or without, and TAO's.
// docs/records.md describes the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Whether a file's name is that of a shard, ours or TAO's.
bool IsShardName(std::string_view name);

// The shards that `path` stands for, sorted: itself, those directly in the
// folder, or those of the TAO prefix. Empty if `path` is not records.
std::vector<std::string> ListShards(const std::string& path);

// Whether the shards stand for all that their conversion wrote, as a folder's
// do, or are a choice, as those of a pattern are.
enum class Shards { kChosen, kAll };

// The samples of `shards`, in that order. No pixels are read.
//
// A sample has its shard as `label_path`, and a `record`. Its split is that in
// the shard's name; TAO's shards have folds instead. Where a record holds its
// image, `image` points into the shard and `header` is set. TAO's only name
// theirs: `name` is `frame/id`, and LocateImages finds the files. `DontCare`
// in any letter case is an ignored region of kNoClass.
//
// Faults become problems, and the reader goes on: "records-foreign-file",
// "lfs-pointer", "record-corrupt", "record-schema", "shard-empty",
// "shard-missing" and "records-mixed-runs". It fails only if a shard cannot be
// opened, or a newer release wrote the records.
absl::StatusOr<Dataset> ReadRecords(const std::vector<std::string>& shards,
                                    Shards scope = Shards::kChosen);

// Finds the images that TAO's records name, at `folder`/`name`.`extension`
// joined as plain text, or else with any other image extension. Those found
// get `image.path`, and the real extension on their name. Each of the others
// adds a "record-image-missing" problem. Samples that have an image are left
// alone. `extension` may be empty, and may have its dot.
void LocateImages(const std::string& folder, std::string_view extension,
                  Dataset& dataset);

// Where a sample lies, for messages: "record 12 at byte 3,456".
std::string ToString(const RecordPlace& place);

}  // namespace ds
