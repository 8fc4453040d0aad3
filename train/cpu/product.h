// The matrix product at the heart of each convolution, and what feeds it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "train/compute/simd.h"

namespace ds {

inline constexpr int kLine = 16;  // Floats in a cache line.

// A product may read and write this many rows past its last.
inline constexpr int kSpareRows = 3;

constexpr int CeilDiv(int64_t a, int b) { return (a + b - 1) / b; }
constexpr int RoundUp(int a, int b) { return CeilDiv(a, b) * b; }

// The columns of a product that registers hold at once.
inline int PanelWidth() { return 2 * SimdLanes(); }

// Strides of an odd number of lines spread over all of the cache's sets.
constexpr int OddLines(int floats) {
  return (CeilDiv(floats, kLine) | 1) * kLine;
}

// A stretch of tiles, pixels or panels.
struct Share {
  int64_t first;
  int count;

  int64_t end() const { return first + count; }

  // One of `parts` nearly equal parts.
  Share Part(int parts, int64_t index) const {
    const int64_t start = count * index / parts;
    return {first + start,
            static_cast<int>(count * (index + 1) / parts - start)};
  }
};

// Aligned memory that is kept for the next call. It starts as zeros, since
// products run over their edges, into rows and columns that nothing reads.
class Scratch {
 public:
  float* Reserve(size_t floats) {
    floats += 4 * kLine;
    if (memory_.size() < floats) memory_.assign(floats, 0);
    void* start = memory_.data();
    return static_cast<float*>(
        std::align(kLine * sizeof(float), 1, start, floats));
  }

 private:
  std::vector<float> memory_;
};

// Each thread's own. A parallel loop may share the caller's by its address,
// but must then leave its own of that index alone.
inline Scratch& ThreadScratch(int index) {
  thread_local Scratch scratch[6];
  return scratch[index];
}

// Element (row, k) of a product's left side is at
// data[row * row_stride + k * step].
struct Left {
  const float* data;
  int64_t row_stride;
  int64_t step;
};

// Row k of one panel of the right side starts at data + k * step.
struct Panel {
  const float* data;
  int64_t step;
};

template <int kLanes, int kRows, typename Take>
void MultiplyRows(Left a, int first_row, Panel b, int depth, const Take& take) {
  Vector<kLanes> sums[kRows][2] = {};
  a.data += first_row * a.row_stride;
#pragma GCC unroll 4
  for (int k = 0; k < depth; ++k, a.data += a.step, b.data += b.step) {
    const auto left = Load<kLanes>(b.data);
    const auto right = Load<kLanes>(b.data + kLanes);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] += a.data[row * a.row_stride] * left;
      sums[row][1] += a.data[row * a.row_stride] * right;
    }
  }
#pragma GCC unroll 12
  for (int i = 0; i < kRows * 2; ++i)
    take(first_row + i / 2, i % 2 * kLanes, sums[i / 2][i % 2]);
}

// One panel of a product whose sums have `depth` terms. Each vector of it goes
// to take(row, column, vector). Six rows fill the registers; four are the
// fewest that keep the multipliers busy.
template <int kLanes, typename Take>
void Multiply(Left a, int rows, Panel b, int depth, const Take& take) {
  int row = 0;
  for (; rows - row > 8 || rows - row == 5 || rows - row == 6; row += 6)
    MultiplyRows<kLanes, 6>(a, row, b, depth, take);
  for (; row < rows; row += 4) MultiplyRows<kLanes, 4>(a, row, b, depth, take);
}

// For Multiply: writes a matrix, or adds to it.
struct Into {
  float* data;
  int64_t row_stride;
  bool add = false;

  template <typename V>
  void operator()(int row, int column, V value) const {
    float* const to = data + row * row_stride + column;
    Store(to, add ? value + Load<sizeof(V) / sizeof(float)>(to) : value);
  }
};

// The weight from channel `in` to `out` at `tap` is at
// data[in * in_stride + tap * tap_stride + out * out_stride]. One of in_stride
// and out_stride is 1.
struct KernelView {
  const float* data;
  int64_t in_stride;
  int64_t tap_stride;
  int64_t out_stride;

  KernelView From(int in, int tap, int out) const {
    return {data + in * in_stride + tap * tap_stride + out * out_stride,
            in_stride, tap_stride, out_stride};
  }

  // Writes the first tap's weights to to[in * row_stride + out].
  void CopyTo(float* to, int64_t row_stride, int ins, int outs) const {
    const int whole_ins = out_stride == 1 ? ins : ins & ~3;
    const int whole_outs = outs & ~3;
    for (int in = 0; in < whole_ins; in += out_stride == 1 ? 1 : 4) {
      for (int out = 0; out < whole_outs; out += 4) {
        const float* const from = From(in, 0, out).data;
        if (out_stride == 1) {
          Store(to + in * row_stride + out, Load<4>(from));
        } else {
          Transpose4(from, out_stride, to + in * row_stride + out, row_stride);
        }
      }
    }
    for (int in = whole_outs == outs ? whole_ins : 0; in < ins; ++in) {
      for (int out = in < whole_ins ? whole_outs : 0; out < outs; ++out)
        to[in * row_stride + out] = *From(in, 0, out).data;
    }
  }

 private:
  static void Transpose4(const float* from, int64_t from_stride, float* to,
                         int64_t to_stride) {
    const auto row = [&](int i) { return Load<4>(from + i * from_stride); };
    const auto low = [](auto a, auto b) {
      return __builtin_shufflevector(a, b, 0, 4, 1, 5);
    };
    const auto high = [](auto a, auto b) {
      return __builtin_shufflevector(a, b, 2, 6, 3, 7);
    };
    const auto a = row(0), b = row(1), c = row(2), d = row(3);
    Store(to, low(low(a, c), low(b, d)));
    Store(to + to_stride, high(low(a, c), low(b, d)));
    Store(to + 2 * to_stride, low(high(a, c), high(b, d)));
    Store(to + 3 * to_stride, high(high(a, c), high(b, d)));
  }
};

}  // namespace ds
