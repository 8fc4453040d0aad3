// From a file to a Spec of the right kind.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "formats/spec/spec.h"

namespace ds {

// A DetectNet_v2 spec with a thousand classes has less than one million.
inline constexpr int64_t kMaxSpecBytes = 8'000'000;

// By the blocks that it opens, since a spec does not name its network. Empty
// if `text` is no spec.
std::optional<SpecKind> KindOfSpec(std::string_view text);

// These fail only if there is no spec to read. Faults become Spec::problems.
absl::StatusOr<Spec> ParseSpec(std::string path, std::string text);
absl::StatusOr<Spec> ReadSpec(const std::string& path);

}  // namespace ds
