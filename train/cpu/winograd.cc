// A tile of 4x4 outputs is 36 points in Winograd's basis, and at each point the
// convolution is a matrix product. What stays in the cache decides the order:
//
// - A narrow layer's kernel is transformed once, and each task takes a block of
//   tiles through all steps.
// - A wide layer's kernel would be megabytes in that basis. There the tiles are
//   transformed first, and each task transforms and uses one panel of the
//   kernel, piece by piece.
//
// Backward, the input's gradient is a convolution of the output's with the
// kernel turned around. The kernel's gradient is taken as that convolution's,
// so that both share the transformed tiles of the output's gradient.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "train/cpu/convolution.h"
#include "train/cpu/product.h"
#include "train/cpu/winograd_transforms.h"

namespace ds {
namespace {

constexpr int kTile = 4;
constexpr int kSide = 6;  // Of a tile in Winograd's basis.
constexpr int kPoints = kSide * kSide;

// In wide layers, the channels of a piece.
constexpr int kPiece = 64;

enum Memory { kKernel, kSources, kResults, kSums, kParts, kWaste };

// A matrix for each point, or several such sets.
class Matrices {
 public:
  Matrices(Memory memory, int rows, int row_stride, int sets = 1)
      : row_stride_(row_stride),
        point_stride_(OddLines((rows + kSpareRows) * row_stride)),
        data_(ThreadScratch(memory).Reserve(sets * kPoints * point_stride_)) {}

  // With room for whole panels.
  static Matrices OfChannels(Memory memory, int rows, int channels) {
    const int width = RoundUp(channels, PanelWidth());
    return {memory, rows, width % 128 == 0 ? OddLines(width) : width};
  }

  Matrices Set(int index) const {
    Matrices set = *this;
    set.data_ = At(index * kPoints);
    return set;
  }

  float* At(int point, int row = 0) const {
    return data_ + point * point_stride_ + row * row_stride_;
  }
  Left Rows(int point) const { return {At(point), row_stride_, 1}; }
  Left Columns(int point) const { return {At(point), 1, row_stride_}; }
  Panel PanelAt(int point, int column = 0) const {
    return {At(point) + column, row_stride_};
  }
  Into Target(int point, bool add, int column = 0) const {
    return {At(point) + column, row_stride_, add};
  }

 private:
  int64_t row_stride_;
  int64_t point_stride_;
  float* data_;
};

int TileCount(const Planes<float>& planes) {
  return planes.count * CeilDiv(planes.size.height, kTile) *
         CeilDiv(planes.size.width, kTile);
}

// The pixels of a tile and of a margin around it; `outside` stands in for
// those beyond the image.
template <int kMargin>
auto TilePixels(const Planes<float> planes, int tile, float* outside) {
  constexpr int kWidth = kTile + 2 * kMargin;
  const int across = CeilDiv(planes.size.width, kTile);
  const int down = CeilDiv(planes.size.height, kTile);
  const int image = tile / (across * down);
  const int top = tile / across % down * kTile - kMargin;
  const int left = tile % across * kTile - kMargin;
  std::array<std::array<float*, kWidth>, kWidth> pixels;
  const bool is_inside =
      planes.Has(top, left) && planes.Has(top + kWidth - 1, left + kWidth - 1);
  for (int i = 0; i < kWidth; ++i) {
    if (is_inside) {
      float* const row = planes.At(image, top + i, left);
#pragma GCC unroll 6
      for (int j = 0; j < kWidth; ++j)
        pixels[i][j] = row + j * planes.pixel_stride;
      continue;
    }
    for (int j = 0; j < kWidth; ++j) {
      pixels[i][j] = planes.Has(top + i, left + j)
                         ? planes.At(image, top + i, left + j)
                         : outside;
    }
  }
  return pixels;
}

// One convolution from `source` to `result`. If `kernel_gradient` is set, the
// two are gradients, and `input` is what the layer took.
struct Job {
  Planes<float> source;
  KernelView kernel;
  Finish finish;
  Planes<float> result;  // May have no memory.
  Planes<float> input;
  float* kernel_gradient = nullptr;

  int ins() const { return source.channels; }
  int outs() const { return result.channels; }
};

// Takes tiles into Winograd's basis, each as a row of all matrices.
template <int kLanes, const auto& kMatrix>
void Gather(const Planes<float> from, Share tiles, float* zeros,
            const Matrices to) {
  for (int k = 0; k < tiles.count; ++k) {
    const auto pixels = TilePixels<(kMatrix.kColumns - kTile) / 2>(
        from, tiles.first + k, zeros);
    for (int c = 0; c < from.channels; c += kLanes) {
      ChangeBasis<kMatrix>(
          [&](int i, int j) { return Load<kLanes>(pixels[i][j] + c); },
          [&](int i, int j, auto value) {
            Store(to.At(i * kSide + j, k) + c, value);
          });
    }
  }
}

template <int kLanes>
void Scatter(const Matrices from, const Finish finish, const Planes<float> to,
             Share tiles) {
  float* const waste = ThreadScratch(kWaste).Reserve(to.channels);
  for (int k = 0; k < tiles.count; ++k) {
    const auto pixels = TilePixels<0>(to, tiles.first + k, waste);
    for (int c = 0; c < to.channels; c += kLanes) {
      const auto bias =
          finish.bias ? Load<kLanes>(finish.bias + c) : Vector<kLanes>{};
      ChangeBasis<kToOutput>(
          [&](int i, int j) {
            return Load<kLanes>(from.At(i * kSide + j, k) + c);
          },
          [&](int i, int j, auto value) {
            Store(pixels[i][j] + c, Leak(value + bias, finish.negative_slope));
          });
    }
  }
}

// Takes one panel of a kernel into Winograd's basis, with a row for each input.
template <int kLanes>
void PackPanel(KernelView kernel, int ins, int outs, const Matrices to) {
  outs = std::min(outs, 2 * kLanes);
  for (int first = 0; first < ins; first += kLine) {
    const int count = std::min(kLine, ins - first);
    alignas(64) float block[kLine][9][2 * kLanes];
    KernelView view = kernel.From(first, 0, 0);
    if (view.out_stride != 1) {
      for (int tap = 0; tap < 9; ++tap)
        view.From(0, tap, 0).CopyTo(block[0][tap], 18 * kLanes, count, outs);
      view = {block[0][0], 18 * kLanes, 2 * kLanes, 1};
    }
    for (int in = 0; in < count; ++in) {
      for (int out = 0; out < outs; out += kLanes) {
        ChangeBasis<kFromKernel>(
            [&](int i, int j) {
              return Load<kLanes>(view.From(in, i * 3 + j, 0).data + out);
            },
            [&](int i, int j, auto value) {
              Store(to.At(i * kSide + j, first + in) + out, value);
            });
      }
    }
  }
}

// Takes one panel of a kernel's gradient out of Winograd's basis and turns it
// around. `to` has a row for each tap of each input.
template <int kLanes>
void UnpackPanel(const Matrices sums, int ins, int outs, const Into to) {
  for (int in = 0; in < ins; ++in) {
    for (int out = 0; out < std::min(outs, 2 * kLanes); out += kLanes) {
      ChangeBasis<kToKernel>(
          [&](int i, int j) {
            return Load<kLanes>(sums.At(i * kSide + j, in) + out);
          },
          [&](int i, int j, auto value) {
            to(in * 9 + 8 - i * 3 - j, out, value);
          });
    }
  }
}

// Takes some tiles through all steps, a block at a time. Writes their part of
// the kernel's gradient to `part`, unless that is null.
template <int kLanes>
void RunTiles(const Job& job, const Matrices& packed, Share tiles, int length,
              float* part, float* zeros) {
  constexpr int kWidth = 2 * kLanes;
  const int ins = job.ins();
  const int outs = job.outs();
  const int panels = CeilDiv(outs, kWidth);
  const auto sources = Matrices::OfChannels(kSources, length, ins);
  const auto results = Matrices::OfChannels(kResults, length, outs);
  const Matrices sums(kSums, ins, kWidth, part ? panels : 0);
  const int blocks = CeilDiv(tiles.count, length);
  for (int k = 0; k < blocks; ++k) {
    const Share block = tiles.Part(blocks, k);
    Gather<kLanes, kFromInput>(job.source, block, zeros, sources);
    if (part) Gather<kLanes, kFromOutput>(job.input, block, zeros, results);
    for (int point = 0; point < kPoints; ++point) {
      for (int panel = 0; part && panel < panels; ++panel) {
        Multiply<kLanes>(sources.Columns(point), ins,
                         results.PanelAt(point, panel * kWidth), block.count,
                         sums.Set(panel).Target(point, k > 0));
      }
      for (int panel = 0; job.result.data && panel < panels; ++panel) {
        Multiply<kLanes>(sources.Rows(point), block.count,
                         {packed.Set(panel).At(point), kWidth}, ins,
                         results.Target(point, false, panel * kWidth));
      }
    }
    if (job.result.data)
      Scatter<kLanes>(results, job.finish, job.result, block);
  }
  for (int out = 0; part && out < outs; out += kWidth)
    UnpackPanel<kLanes>(sums.Set(out / kWidth), ins, outs - out,
                        {part + out, outs});
}

void RunNarrow(const Job& job, float* zeros) {
  const int panels = CeilDiv(job.outs(), PanelWidth());
  const Matrices packed(kKernel, job.ins(), PanelWidth(), panels);
  ParallelSimd(job.result.data ? panels : 0, [&]<int kLanes>(int panel) {
    const int out = panel * 2 * kLanes;
    PackPanel<kLanes>(job.kernel.From(0, 0, out), job.ins(), job.outs() - out,
                      packed.Set(panel));
  });

  // Each group has its own part of the kernel's gradient, so then their number
  // must follow from the shapes alone.
  const Share tiles = {0, TileCount(job.source)};
  const int length = job.ins() * job.outs() <= 64 * 64 ? 24 : 48;
  const int groups =
      job.kernel_gradient
          ? std::bit_floor<unsigned>(std::clamp(tiles.count / 72, 1, 32))
          : RoundUp(CeilDiv(tiles.count, length), ThreadCount());
  const int size = job.kernel_gradient ? 9 * job.ins() * job.outs() : 0;
  float* const parts = ThreadScratch(kParts).Reserve(groups * size);
  ParallelSimd(groups, [&]<int kLanes>(int group) {
    RunTiles<kLanes>(job, packed, tiles.Part(groups, group), length,
                     size > 0 ? parts + group * size : nullptr, zeros);
  });
  ParallelSimd(size > 0 ? 9 : 0, [&]<int>(int ninth) {
    const int first = ninth * size / 9;
    for (int group = 0; group < groups; ++group)
      AddTo(job.kernel_gradient + first, parts + group * size + first,
            size / 9);
  });
}

// The panel from channel `out` on, for tiles that `sources` has in pieces.
template <int kLanes>
void RunPanel(const Job& job, int out, const Matrices& sources, Share tiles,
              float* zeros) {
  constexpr int kWidth = 2 * kLanes;
  const int outs = job.outs();
  const Matrices results(kResults, tiles.count, kWidth);
  const Matrices piece(kKernel, kPiece, kWidth);
  if (job.kernel_gradient) {
    Gather<kLanes, kFromOutput>(job.input.Channels(out, kWidth), tiles, zeros,
                                results);
  }
  for (int in = 0; job.kernel_gradient && in < job.ins(); in += kPiece) {
    const int ins = std::min(kPiece, job.ins() - in);
    for (int point = 0; point < kPoints; ++point) {
      Multiply<kLanes>({sources.Set(in / kPiece).At(point), 1, kPiece}, ins,
                       {results.At(point), kWidth}, tiles.count,
                       Into{piece.At(point), kWidth});
    }
    UnpackPanel<kLanes>(
        piece, ins, outs - out,
        {job.kernel_gradient + int64_t{in} * 9 * outs + out, outs, true});
  }
  if (job.result.data == nullptr) return;
  for (int in = 0; in < job.ins(); in += kPiece) {
    const int ins = std::min(kPiece, job.ins() - in);
    PackPanel<kLanes>(job.kernel.From(in, 0, out), ins, outs - out, piece);
    for (int point = 0; point < kPoints; ++point) {
      Multiply<kLanes>({sources.Set(in / kPiece).At(point), kPiece, 1},
                       tiles.count, {piece.At(point), kWidth}, ins,
                       Into{results.At(point), kWidth, in > 0});
    }
  }
  Finish finish = job.finish;
  if (finish.bias) finish.bias += out;
  Scatter<kLanes>(results, finish, job.result.Channels(out, kWidth), tiles);
}

// Threads share nothing that is transformed: moving it between their caches
// costs more than transforming it twice.
void RunWide(const Job& job, float* zeros) {
  constexpr int kLength = 160;  // Tiles in Winograd's basis at a time.
  const Share all = {0, TileCount(job.source)};
  const Share panels = {0, CeilDiv(job.outs(), PanelWidth())};
  // Groups of tiles each transform the kernel, and bundles of panels each
  // transform the tiles. A kernel's gradient is summed in one group.
  const int most_groups = job.kernel_gradient ? 1 : 4 * all.count / job.outs();
  const int groups = std::gcd(
      ThreadCount(), std::bit_floor<unsigned>(std::max(most_groups, 1)));
  const Share rounds = {0, RoundUp(CeilDiv(all.count, kLength), groups)};
  const int bundles = std::min(panels.count, ThreadCount() / groups);
  ParallelSimd(groups * bundles, [&]<int kLanes>(int task) {
    const Share group = rounds.Part(groups, task / bundles);
    const Share bundle = panels.Part(bundles, task % bundles);
    for (int round = group.first; round < group.end(); ++round) {
      const Share tiles = all.Part(rounds.count, round);
      const Matrices sources(kSources, tiles.count, kPiece,
                             CeilDiv(job.ins(), kPiece));
      for (int in = 0; in < job.ins(); in += kPiece) {
        Gather<kLanes, kFromInput>(job.source.Channels(in, kPiece), tiles,
                                   zeros, sources.Set(in / kPiece));
      }
      for (int panel = bundle.first; panel < bundle.end(); ++panel)
        RunPanel<kLanes>(job, panel * 2 * kLanes, sources, tiles, zeros);
    }
  });
}

void Run(const Job& job) {
  std::vector<float> zeros(std::max(job.ins(), job.outs()));
  const bool is_narrow = job.ins() * job.outs() <= 128 * 128 &&
                         TileCount(job.source) >= 2 * job.outs();
  (is_narrow ? RunNarrow : RunWide)(job, zeros.data());
}

}  // namespace

bool WinogradFits(const Convolution& conv, int ins, int outs) {
  return conv.side == 3 && conv.stride == 1 && ins % SimdLanes() == 0 &&
         outs % SimdLanes() == 0;
}

void WinogradForward(const Convolution& conv, Planes<float> input,
                     Finish finish, Planes<float> output) {
  const int ins = input.channels;
  Run({input, {conv.kernel, 1, ins, 9 * ins}, finish, output});
}

void WinogradBackward(const Convolution& conv, Planes<float> input,
                      Planes<float> output_gradient, ConvolutionGradients to) {
  const int ins = to.input.channels = input.channels;
  Run({output_gradient,
       {conv.kernel + 8 * ins, 9 * ins, -ins, 1},
       {},
       to.input,
       input,
       to.kernel});
}

}  // namespace ds
