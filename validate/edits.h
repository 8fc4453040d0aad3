// Edits to the text of one file. Those in a list are ascending and do not
// overlap.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// `edits` lie within `text`.
std::string ApplyEdits(std::string_view text, std::span<const TextEdit> edits);

// Edits, without paths, that do at once what `first` and then `second` do.
std::vector<TextEdit> ComposeEdits(std::span<const TextEdit> first,
                                   std::span<const TextEdit> second);

// The bytes that the file at `path` has after `edits`, which are in UTF-8. Its
// encoding and byte order mark are kept. Nothing is written.
absl::StatusOr<std::string> EditedBytes(const std::string& path,
                                        std::span<const TextEdit> edits);

// For a file that someone else has written since it was read.
absl::Status ChangedMeanwhile(const std::string& path);

}  // namespace ds
