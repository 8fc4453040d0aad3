// From the classes of a source to those of an experiment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"

namespace ds {

// What the mapping made of a class that has boxes.
struct SourceClass {
  std::string name;
  int64_t boxes = 0;
  std::optional<std::string> key;  // The key that it matched.
  // A class of the same source that TAO would spell alike, if that kept it from
  // matching a key.
  std::string rival;
  bool in_tao_shards = false;  // Where TAO compares keys with letter case.

  bool operator==(const SourceClass&) const = default;
};

// Gives `dataset` the experiment's classes, and drops the objects that map to
// none. A key matches the class of its very name, or else the class that TAO
// would spell as it spells the key, unless there are two. DontCare regions stay
// ignore regions, unless a key names them. Adds to `classes`, by name.
void MapClasses(const Experiment& experiment, Dataset& dataset,
                std::vector<SourceClass>& classes);

// `labels` as the experiment would see them in records that TAO made of them.
Dataset AsConverted(const Experiment& experiment, Dataset labels,
                    std::vector<SourceClass>& classes);

}  // namespace ds
