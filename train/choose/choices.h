// What `dstrain SRC` decides in place of a spec.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/dataset/dataset.h"

namespace ds {

// What the user has decided already, and the device.
struct Wishes {
  std::string model;    // "n", "s", "m" or empty.
  std::string weights;  // As --weights has it, or empty.
  std::optional<Size> size;
  std::optional<int> epochs;
  bool has_time_limit = false;
  bool cuda = false;
  int ranks = 1;  // Each takes a batch of the chosen size.
};

struct Choice {
  std::string what;                      // "Input", and so on.
  std::string value;                     // For people.
  std::string reason;                    // A phrase.
  std::vector<std::string> assignments;  // To a dsnet spec, as for --set.
};

// All of a dsnet spec but its data's place. `dataset` is as it was read, faults
// and all. Nothing depends on its test split or on chance, and nothing but the
// length on `epochs` and `has_time_limit`, so a run can be made longer.
std::vector<Choice> Choose(const Dataset& dataset, const Wishes& wishes);

}  // namespace ds
