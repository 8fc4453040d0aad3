// Changing a spec from the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/spec/spec.h"

namespace ds {

// Applies "PATH=VALUE" to the tree, adding the blocks on the way.
//
// PATH is field names with dots between. A repeated field takes an index from
// 0, which may be one past the last, and a map takes a key: "a[0].b", "m[car]".
// A repeated field without one stands for its only entry on the way, and for
// all of them at the end.
//
// VALUE is written as in a spec, but a string needs no quotes. It replaces the
// field; nothing after the = removes it.
absl::Status ApplyOverride(std::string_view assignment, Spec& spec);

// The overrides that dstrain's shortcuts stand for in a training spec, whatever
// its dialect.

// `weights` is a file, "hf:NAME" or "none". A file takes the place of a pruned
// model as one; anything else is start weights.
std::vector<std::string> WeightsOverrides(const Spec& spec,
                                          std::string_view weights);

// Images are then resized to `size`, never cropped, and anchors scale with
// them.
std::vector<std::string> SizeOverrides(const Spec& spec, Size size);

}  // namespace ds
