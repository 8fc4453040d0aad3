// What the targets for labels and specs ask of the edits that a reader offers.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

inline void CheckWithin(std::string_view text, Span span) {
  DS_CHECK(size_t{span.offset} + span.length <= text.size());
}

// CHECKs, as `dslint --fix` does, that the edits lie in `text` and do not
// overlap. Of several with the same place, one counts.
inline std::string CheckAndApply(std::string text,
                                 std::vector<TextEdit> edits) {
  const auto place = [](const TextEdit& edit) {
    return std::pair(edit.offset, edit.length);
  };
  std::ranges::sort(edits, std::greater(), place);
  edits.erase(std::ranges::unique(edits, {}, place).begin(), edits.end());
  size_t end = text.size();
  for (const TextEdit& edit : edits) {
    DS_CHECK(size_t{edit.offset} + edit.length <= end);
    text.replace(edit.offset, edit.length, edit.replacement);
    end = edit.offset;
  }
  return text;
}

}  // namespace ds
