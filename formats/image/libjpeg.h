// libjpeg's public headers, in the order that they need, and facts of JPEG that
// our scan decoder and encoder share.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace ds {

// For each place in JPEG's coding order, the coefficient's index in its block.
inline constexpr std::array<uint8_t, DCTSIZE2> kZigzag = [] {
  std::array<uint8_t, DCTSIZE2> order = {};
  int next = 0;
  for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      const int column = diagonal - row;
      if (row < DCTSIZE && column < DCTSIZE) {
        order[next++] = row * DCTSIZE + column;
      }
    }
  }
  return order;
}();

// An AC symbol is a run of zeros and the size of a value, in four bits each.
inline constexpr int kEndOfBlock = 0x00;
inline constexpr int kSixteenZeros = 0xF0;

// Calls visit(symbol, code, length) for each code of `table`, in rising order.
template <typename Visit>
void ForEachCode(const JHUFF_TBL& table, const Visit& visit) {
  const UINT8* symbol = table.huffval;
  for (int length = 1, code = 0; length <= 16; ++length, code <<= 1) {
    for (int i = 0; i < table.bits[length]; ++i) {
      visit(*symbol++, code++, length);
    }
  }
}

}  // namespace ds
