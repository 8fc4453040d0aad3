// From a file to a Spec of the right kind.
#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"
#include "formats/spec/spec.h"

namespace ds {

// A DetectNet_v2 spec with a thousand classes has less than one million.
inline constexpr int64_t kMaxSpecBytes = 8'000'000;

// A spec does not name its network, so its kind is told by the blocks that it
// opens. These fail only if there is no spec. Faults become Spec::problems.
absl::StatusOr<Spec> ParseSpec(std::string path, std::string text);
absl::StatusOr<Spec> ReadSpec(const std::string& path);

}  // namespace ds
