// Protobuf's text format, read on past faults so that one run names them all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/spec/spec.h"

namespace ds {

// The fields in `text`, as the content of a `block`.
SpecNode ParseBlock(const FieldSchema& block, const std::string& path,
                    std::string_view text, std::vector<Problem>& problems);

// The name in `names` that `typed` is probably a slip for, or empty.
std::string_view NearestName(std::string_view typed,
                             const std::vector<std::string>& names);

// The same among the fields of a block, or null.
const FieldSchema* NearestField(std::string_view typed,
                                const FieldSchema& block);

}  // namespace ds
