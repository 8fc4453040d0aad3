// What the rules about classes share.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "validate/rule.h"

namespace ds {

// How often each label occurs, ids out of range included.
struct ClassUsage {
  struct Use {
    int64_t boxes = 0;
    const Sample* sample = nullptr;  // Of the first box.
    const Object* object = nullptr;
  };

  explicit ClassUsage(const Evidence& evidence);

  int64_t BoxesOf(int label) const;

  // Where a class is declared, or else first used.
  Location PlaceOf(int label, const Dataset& dataset) const;

  std::map<int, Use> uses;
};

// Edits that give objects another class: what `relabel` returns, if anything.
std::vector<TextEdit> Relabel(const Evidence& evidence,
                              const std::function<std::optional<std::string>(
                                  const Sample&, const Object&)>& relabel);

}  // namespace ds
