// What the rules about classes share.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/string_map.h"
#include "validate/rule.h"

namespace ds {

// Where each label occurs, ids out of range included, and where each name is
// declared.
struct ClassUsage {
  struct Use {
    int64_t boxes = 0;
    std::vector<const Sample*> samples;
    const Object* object = nullptr;  // The first, in samples[0].
  };
  struct Declaration {
    const ClassList* list = nullptr;
    Span source;
  };

  explicit ClassUsage(const Evidence& evidence);

  int64_t BoxesOf(int label) const;
  std::span<const Sample* const> SamplesOf(int label) const;
  std::span<const Declaration> DeclarationsOf(std::string_view name) const;

  // Where a class is declared, or else first used.
  Location PlaceOf(int label, const Dataset& dataset) const;

  std::map<int, Use> uses;
  StringMap<std::vector<Declaration>> declarations;
};

// The class to write for an object; empty to leave it.
using NewClass = std::function<std::optional<std::string>(const Object&)>;

// Edits that give the objects of `samples` another class: all of them or none.
std::vector<TextEdit> Relabel(const Evidence& evidence,
                              std::span<const Sample* const> samples,
                              const NewClass& new_class);

}  // namespace ds
