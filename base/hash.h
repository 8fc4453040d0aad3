// Hashes that stay the same on every machine and in every release.
#pragma once

#include <cstdint>
#include <string_view>

namespace ds {

// XXH3, 64 bits.
uint64_t HashBytes(std::string_view bytes, uint64_t seed = 0);

}  // namespace ds
