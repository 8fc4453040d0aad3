// The safetensors format: the length of a JSON header as 8 little-endian bytes,
// that header, and the arrays that it describes.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"
#include "train/network/weights.h"

namespace ds {

struct Safetensors {
  Weights arrays;
  std::map<std::string, std::string> metadata;
};

inline constexpr int kSafetensorsMagicBytes = 9;

// Whether a file that starts with these bytes, so many or more, can be one.
bool LooksLikeSafetensors(std::string_view bytes);

// Arrays of type F32, F16, BF16, F64 and I64 all become float32. No size is
// trusted before it is checked against `bytes`. An error has no location.
absl::StatusOr<Safetensors> ParseSafetensors(std::string_view bytes);

// As F32. The same content gives the same bytes.
std::string SerializeSafetensors(
    const std::map<std::string, const Array*>& arrays,
    const std::map<std::string, std::string>& metadata);

}  // namespace ds
