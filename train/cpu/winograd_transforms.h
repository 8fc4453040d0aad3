// The changes of basis of F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and
// infinity: for a 6x6 input d and a kernel g, the 4x4 output is
// A'((G g G') * (B' d B)) A, where * multiplies element by element.
#pragma once

#include <array>

namespace ds {

template <int kRowCount, int kColumnCount>
struct Matrix {
  static constexpr int kRows = kRowCount;
  static constexpr int kColumns = kColumnCount;
  float at[kRows][kColumns];

  constexpr Matrix<kColumns, kRows> Transposed() const {
    Matrix<kColumns, kRows> result = {};
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < kColumns; ++j) result.at[j][i] = at[i][j];
    }
    return result;
  }
};

inline constexpr Matrix<6, 6> kFromInput = {{{4, 0, -5, 0, 1, 0},
                                             {0, -4, -4, 1, 1, 0},
                                             {0, 4, -4, -1, 1, 0},
                                             {0, -2, -1, 2, 1, 0},
                                             {0, 2, -1, -2, 1, 0},
                                             {0, 4, 0, -5, 0, 1}}};
inline constexpr Matrix<6, 3> kFromKernel = {{{1 / 4.f, 0, 0},
                                              {-1 / 6.f, -1 / 6.f, -1 / 6.f},
                                              {-1 / 6.f, 1 / 6.f, -1 / 6.f},
                                              {1 / 24.f, 1 / 12.f, 1 / 6.f},
                                              {1 / 24.f, -1 / 12.f, 1 / 6.f},
                                              {0, 0, 1}}};
inline constexpr Matrix<4, 6> kToOutput = {{{1, 1, 1, 1, 1, 0},
                                            {0, 1, -1, 2, -2, 0},
                                            {0, 1, 1, 4, 4, 0},
                                            {0, 1, -1, 8, -8, 1}}};

// Gradients go the other way.
inline constexpr auto kFromOutput = kToOutput.Transposed();
inline constexpr auto kToKernel = kFromKernel.Transposed();

// Row `row` of M times `line`. Once unrolled, M's zeros and ones cost nothing.
template <const auto& kMatrix, typename V>
[[gnu::always_inline]] inline V Dot(int row, const V* line) {
  V sum = -V{};  // Adding to -0 changes nothing, so the compiler drops it.
#pragma GCC unroll 6
  for (int k = 0; k < kMatrix.kColumns; ++k) {
    if (kMatrix.at[row][k] != 0) sum += kMatrix.at[row][k] * line[k];
  }
  return sum;
}

// M X M', where load(i, j) gives X and store(i, j, value) takes the result.
// The elements are vectors of channels.
template <const auto& kMatrix, typename Load, typename Store>
void ChangeBasis(const Load& load, const Store& store) {
  using V = decltype(load(0, 0));
  constexpr int kIn = kMatrix.kColumns;
  constexpr int kOut = kMatrix.kRows;
  V half[kOut][kIn];
#pragma GCC unroll 6
  for (int j = 0; j < kIn; ++j) {
    V column[kIn];
#pragma GCC unroll 6
    for (int i = 0; i < kIn; ++i) column[i] = load(i, j);
#pragma GCC unroll 6
    for (int i = 0; i < kOut; ++i) half[i][j] = Dot<kMatrix>(i, column);
  }
#pragma GCC unroll 6
  for (int i = 0; i < kOut; ++i) {
#pragma GCC unroll 6
    for (int j = 0; j < kOut; ++j) store(i, j, Dot<kMatrix>(j, half[i]));
  }
}

}  // namespace ds
