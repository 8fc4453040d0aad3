// Writing a dataset as shards and their manifest.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/dataset/fit.h"
#include "formats/image/transform.h"
#include "formats/records/manifest.h"

namespace ds {

struct ShardPlan {
  std::string name;
  std::vector<int> samples;  // Indices in the dataset, which may repeat.
};

// SPLIT-00000-of-00004.tfrecord; samples without a split count as `train`.
// Each split gets `count` shards, or with 0 one for each 256 MB of its images,
// but never an empty one.
std::vector<ShardPlan> PlanShards(const Dataset& dataset, int count = 0);

// TAO's names: PREFIX-fold-000-of-002-shard-00000-of-00010. `prefix` has no
// folder. A count of 0 leaves its part out of the names; `folds` then has one
// element. Shards are filled evenly. A fold with fewer samples than
// `shard_count` has empty shards, as in TAO, and an empty fold has none.
std::vector<ShardPlan> PlanTaoShards(std::string_view prefix,
                                     const std::vector<std::vector<int>>& folds,
                                     int partition_count, int shard_count);

struct RecordsOptions {
  std::string manifest_name = ManifestName();
  // Places an image of the given upright size; boxes move with it. Without
  // one, images are only turned upright.
  std::function<Fit(Size)> fit;
  int jpeg_quality = kDefaultJpegQuality;
  // As dataset_convert does. Classes that differ only in case become one.
  bool lower_case_classes = false;

  // These three go into the manifest.
  std::string resize;   // What `fit` does, such as "608x608 letterbox".
  std::string command;  // What converts again, once the sources have changed.
  // What the result depends on besides the dataset's own files, such as a spec.
  std::vector<std::string> other_sources;
};

// Writes `shards` and the manifest into `folder`, on all cores and with
// progress. They are on the disk when it returns. `folder` must exist; making
// it appear whole is the caller's job, and so is clearing up after a failure.
// The manifest finds the sources relative to `final_folder`, where the files
// will end up.
//
// Each sample needs an image and its header, and each label must be one of the
// classes or kNoClass. `frame/id` is the sample's name without its extension.
// The same input gives the same bytes, whatever the threads do.
absl::Status WriteRecords(const Dataset& dataset,
                          const std::vector<ShardPlan>& shards,
                          const std::string& folder,
                          const std::string& final_folder,
                          const RecordsOptions& options = {});

}  // namespace ds
