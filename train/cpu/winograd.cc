#include "train/cpu/winograd.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/parallel.h"
#include "train/compute/simd.h"
#include "train/cpu/winograd_transforms.h"

namespace ds {
namespace {

constexpr int kTile = 4;     // The side of an output tile.
constexpr int kSide = 6;     // The side of a tile in Winograd's basis...
constexpr int kPoints = 36;  // ...where each point is a matrix product.
constexpr int kRows = 6;     // Of a product, those that registers hold at once.
constexpr int kLine = 16;    // Floats in a cache line.

int CeilDiv(int a, int b) { return (a + b - 1) / b; }
int RoundUp(int a, int b) { return CeilDiv(a, b) * b; }

// The columns of a product that registers hold at once.
int PanelWidth() { return 2 * SimdLanes(); }

// Strides of an odd number of lines spread over all of the cache's sets.
int OddLines(int floats) { return (CeilDiv(floats, kLine) | 1) * kLine; }

// A matrix for each point, in memory that is kept for the next call. Products
// run over its edges, into rows and columns that nothing reads.
class Matrices {
 public:
  Matrices(std::vector<float>& memory, int rows, int row_stride)
      : row_stride_(row_stride),
        point_stride_(OddLines(RoundUp(rows, kRows) * row_stride)) {
    size_t floats = kPoints * point_stride_ + 2 * kLine;
    if (memory.size() < floats) memory.assign(floats, 0);
    void* start = memory.data();
    size_t space = memory.size() * sizeof(float);
    data_ = static_cast<float*>(
        std::align(kLine * sizeof(float), sizeof(float), start, space));
  }

  static Matrices OfChannels(std::vector<float>& memory, int rows,
                             int channels) {
    return {memory, rows, OddLines(RoundUp(channels, PanelWidth()))};
  }

  float* At(int point, int row) const {
    return data_ + point * point_stride_ + row * row_stride_;
  }
  int64_t row_stride() const { return row_stride_; }

 private:
  int64_t row_stride_;
  int64_t point_stride_;
  float* data_;
};

struct Operand {
  const float* data;
  int64_t step;  // To the next element of the sum.
};

// kRows rows and one panel of a product, whose sums have `depth` terms.
template <int kLanes>
void Multiply(Operand a, int64_t a_row_stride, Operand b, int depth, float* c,
              int64_t c_row_stride, bool add) {
  Vector<kLanes> sums[kRows][2] = {};
#pragma GCC unroll 4
  for (int k = 0; k < depth; ++k, a.data += a.step, b.data += b.step) {
    const auto left = Load<kLanes>(b.data);
    const auto right = Load<kLanes>(b.data + kLanes);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      sums[row][0] += a.data[row * a_row_stride] * left;
      sums[row][1] += a.data[row * a_row_stride] * right;
    }
  }
#pragma GCC unroll 12
  for (int i = 0; i < kRows * 2; ++i) {
    float* const to = c + i / 2 * c_row_stride + i % 2 * kLanes;
    Store(to, add ? sums[i / 2][i % 2] + Load<kLanes>(to) : sums[i / 2][i % 2]);
  }
}

int TileCount(const Planes<float>& planes) {
  return planes.count * CeilDiv(planes.size.height, kTile) *
         CeilDiv(planes.size.width, kTile);
}

// The pixels of a tile and of a margin around it; `outside` stands in for
// those beyond the image.
template <int kMargin>
auto TilePixels(const Planes<float>& planes, int tile, float* outside) {
  constexpr int kWidth = kTile + 2 * kMargin;
  const auto [width, height] = planes.size;
  const int across = CeilDiv(width, kTile);
  const int down = CeilDiv(height, kTile);
  const int image = tile / (across * down);
  const int top = tile / across % down * kTile - kMargin;
  const int left = tile % across * kTile - kMargin;
  std::array<std::array<float*, kWidth>, kWidth> pixels;
  for (int y = top; y < top + kWidth; ++y) {
    for (int x = left; x < left + kWidth; ++x) {
      const bool inside = y >= 0 && y < height && x >= 0 && x < width;
      pixels[y - top][x - left] = inside ? planes.At(image, y, x) : outside;
    }
  }
  return pixels;
}

// Takes a tile into Winograd's basis, as a row of each of the matrices.
template <int kLanes, const auto& kMatrix>
void GatherTile(const Planes<float>& from, int tile, float* zeros,
                const Matrices& to, int row) {
  const auto pixels =
      TilePixels<(kMatrix.kColumns - kTile) / 2>(from, tile, zeros);
  for (int c = 0; c < from.channels; c += kLanes) {
    ChangeBasis<kMatrix>(
        [&](int i, int j) { return Load<kLanes>(pixels[i][j] + c); },
        [&, to](int i, int j, auto value) {
          Store(to.At(i * kSide + j, row) + c, value);
        });
  }
}

template <int kLanes>
void ScatterTile(const Matrices from, int row, const float* bias,
                 const Planes<float>& to, int tile, float* waste) {
  const auto pixels = TilePixels<0>(to, tile, waste);
  for (int c = 0; c < to.channels; c += kLanes) {
    const auto offset = Load<kLanes>(bias + c);
    ChangeBasis<kToOutput>(
        [&](int i, int j) {
          return Load<kLanes>(from.At(i * kSide + j, row) + c);
        },
        [&](int i, int j, auto value) {
          Store(pixels[i][j] + c, value + offset);
        });
  }
}

// The weight from channel `in` to `out` at `tap` (0 to 8) is at
// data[in * in_stride + tap * tap_stride + out * out_stride]. One of
// in_stride and out_stride is 1.
struct KernelView {
  const float* data;
  int64_t in_stride;
  int64_t tap_stride;
  int64_t out_stride;
};

// Takes kLine inputs of one panel into Winograd's basis.
template <int kLanes>
void PackBlock(KernelView kernel, int ins, int outs, int first_in, int panel,
               const Matrices packed) {
  const int first_out = panel * 2 * kLanes;
  const int count = std::min(kLine, ins - first_in);
  const int width = std::min(2 * kLanes, outs - first_out);
  float block[kLine][9][2 * kLanes];
  for (int tap = 0; tap < 9; ++tap) {
    const float* const from = kernel.data + first_in * kernel.in_stride +
                              tap * kernel.tap_stride +
                              first_out * kernel.out_stride;
    if (kernel.out_stride == 1) {
      for (int in = 0; in < count; ++in) {
        for (int out = 0; out < width; out += kLanes) {
          Store(&block[in][tap][out],
                Load<kLanes>(from + in * kernel.in_stride + out));
        }
      }
    } else {
      for (int out = 0; out < width; ++out) {
        for (int in = 0; in < count; ++in)
          block[in][tap][out] = from[out * kernel.out_stride + in];
      }
    }
  }
  for (int in = 0; in < count; ++in) {
    for (int out = 0; out < width; out += kLanes) {
      ChangeBasis<kFromKernel>(
          [&](int i, int j) {
            return Load<kLanes>(&block[in][i * 3 + j][out]);
          },
          [&](int i, int j, auto value) {
            Store(packed.At(i * kSide + j, panel * ins + first_in + in) + out,
                  value);
          });
    }
  }
}

// In Winograd's basis, in panels: row panel * ins + in of each matrix.
Matrices PackKernel(KernelView kernel, int ins, int outs,
                    std::vector<float>& memory) {
  const int panels = CeilDiv(outs, PanelWidth());
  const int blocks = CeilDiv(ins, kLine);
  const Matrices packed(memory, panels * ins, PanelWidth());
  // Each thread reads along the kernel's memory.
  const bool along_outs = kernel.out_stride == 1;
  ParallelSimd(along_outs ? blocks : panels, [&]<int kLanes>(int task) {
    for (int k = 0; k < (along_outs ? panels : blocks); ++k) {
      PackBlock<kLanes>(kernel, ins, outs, (along_outs ? task : k) * kLine,
                        along_outs ? k : task, packed);
    }
  });
  return packed;
}

// The calling thread's; a parallel loop must take references to share them.
thread_local std::vector<float> kernel_memory, input_memory, output_memory;

void Convolve(const Planes<float>& input, KernelView kernel, const float* bias,
              const Planes<float>& output) {
  const int ins = input.channels;
  const int outs = output.channels;
  const Matrices packed = PackKernel(kernel, ins, outs, kernel_memory);
  std::vector<float> zeros(std::max(ins, outs));

  // Each block of tiles reads the whole kernel, so wide layers want long
  // blocks; short ones stay in the cache.
  const int tiles = TileCount(input);
  const int longest = ins * outs <= 64 * 64 ? 24 : 72;
  const int blocks = RoundUp(CeilDiv(tiles, longest), ThreadCount());
  const int length = RoundUp(CeilDiv(tiles, blocks), kRows);

  ParallelSimd(CeilDiv(tiles, length), [&]<int kLanes>(int block) {
    const int first = block * length;
    const int count = std::min(length, tiles - first);
    const auto inputs = Matrices::OfChannels(input_memory, length, ins);
    const auto outputs = Matrices::OfChannels(output_memory, length, outs);
    for (int row = 0; row < count; ++row) {
      GatherTile<kLanes, kFromInput>(input, first + row, zeros.data(), inputs,
                                     row);
    }
    for (int point = 0; point < kPoints; ++point) {
      for (int out = 0; out < outs; out += 2 * kLanes) {
        const float* const panel = packed.At(point, out / (2 * kLanes) * ins);
        for (int row = 0; row < count; row += kRows) {
          Multiply<kLanes>({inputs.At(point, row), 1}, inputs.row_stride(),
                           {panel, 2 * kLanes}, ins,
                           outputs.At(point, row) + out, outputs.row_stride(),
                           /*add=*/false);
        }
      }
    }
    std::vector<float> waste(outs);
    for (int row = 0; row < count; ++row) {
      ScatterTile<kLanes>(outputs, row, bias ? bias : zeros.data(), output,
                          first + row, waste.data());
    }
  });
}

}  // namespace

bool WinogradFits(int in_channels, int out_channels) {
  return in_channels % SimdLanes() == 0 && out_channels % SimdLanes() == 0;
}

void WinogradForward(Planes<float> input, const float* kernel,
                     const float* bias, Planes<float> output) {
  const int ins = input.channels;
  Convolve(input, {kernel, 1, ins, 9 * ins}, bias, output);
}

void WinogradInputGradient(Planes<float> output_gradient, const float* kernel,
                           Planes<float> input_gradient) {
  // A convolution with the kernel turned around, and its ends exchanged.
  const int ins = input_gradient.channels;
  Convolve(output_gradient, {kernel + 8 * ins, 9 * ins, -ins, 1}, nullptr,
           input_gradient);
}

void WinogradKernelGradient(Planes<float> input, Planes<float> output_gradient,
                            float* kernel_gradient) {
  constexpr int kLength = 144;  // Tiles that are in Winograd's basis at a time.
  constexpr int kTask = 4;      // Tiles that a thread takes at a time.
  const int ins = input.channels;
  const int outs = output_gradient.channels;
  const auto inputs = Matrices::OfChannels(input_memory, kLength, ins);
  const auto outputs = Matrices::OfChannels(output_memory, kLength, outs);
  const auto sums = Matrices::OfChannels(kernel_memory, outs, ins);
  std::vector<float> zeros(std::max(ins, outs));

  const int tiles = TileCount(input);
  for (int first = 0; first < tiles; first += kLength) {
    const int count = std::min(kLength, tiles - first);
    ParallelSimd(CeilDiv(count, kTask), [&]<int kLanes>(int task) {
      const int end = std::min(count, (task + 1) * kTask);
      for (int row = task * kTask; row < end; ++row) {
        GatherTile<kLanes, kFromInput>(input, first + row, zeros.data(), inputs,
                                       row);
        GatherTile<kLanes, kFromOutput>(output_gradient, first + row,
                                        zeros.data(), outputs, row);
      }
    });
    ParallelSimd(kPoints, [&]<int kLanes>(int point) {
      for (int out = 0; out < outs; out += kRows) {
        for (int in = 0; in < ins; in += 2 * kLanes) {
          Multiply<kLanes>({outputs.At(point, 0) + out, outputs.row_stride()},
                           1, {inputs.At(point, 0) + in, inputs.row_stride()},
                           count, sums.At(point, out) + in, sums.row_stride(),
                           /*add=*/first > 0);
        }
      }
    });
  }

  ParallelSimd(outs, [&]<int kLanes>(int out) {
    for (int in = 0; in < ins; in += kLanes) {
      ChangeBasis<kToKernel>(
          [&](int i, int j) {
            return Load<kLanes>(sums.At(i * kSide + j, out) + in);
          },
          [&](int i, int j, auto value) {
            float* const to =
                kernel_gradient + (out * 9 + i * 3 + j) * ins + in;
            Store(to, Load<kLanes>(to) + value);
          });
    }
  });
}

}  // namespace ds
