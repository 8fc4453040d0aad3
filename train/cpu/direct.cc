#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "train/cpu/convolution.h"
#include "train/cpu/product.h"

namespace ds {
namespace {

enum Memory { kShared, kPatches, kSlopes, kWaste };

// Counts through the points of a grid in each image of a batch.
struct Cursor {
  Cursor(Size grid_size, int64_t index)
      : grid(grid_size),
        image(index / grid.Area()),
        y(index % grid.Area() / grid.width),
        x(index % grid.width) {}

  void Advance() {
    if (++x < grid.width) return;
    x = 0;
    if (++y < grid.height) return;
    y = 0;
    ++image;
  }

  Size grid;
  int image, y, x;
};

// The pixels that a point (y, x) of a grid sees: `size` of them, from
// (y * stride + top, x * stride + left) on.
struct Window {
  Size size;
  int top, left;
  int stride;

  static Window Of(const Convolution& conv) {
    return {
        {conv.side, conv.side}, -conv.side / 2, -conv.side / 2, conv.stride};
  }
};

// Writes one point's pixels in a row, and perhaps a vector of rubbish behind.
template <int kLanes>
void CopyPatch(const Planes<float> from, const Window window, const Cursor at,
               float* to) {
  const auto [width, height] = window.size;
  const int top = at.y * window.stride + window.top;
  const int left = at.x * window.stride + window.left;
  const bool inside = top >= 0 && top + height <= from.size.height &&
                      left >= 0 && left + width <= from.size.width;
  // Whole vectors read past a pixel's end, but must not leave the array.
  const bool has_room =
      from.channels % kLanes == 0 ||
      (at.image + 1 < from.count && from.size.Area() >= kLanes) ||
      (top + height < from.size.height && from.size.width >= kLanes);
  if (inside && has_room) {
    const int run = from.channels == from.pixel_stride ? width : 1;
    for (int y = top; y < top + height; ++y) {
      for (int x = left; x < left + width;
           x += run, to += run * from.channels) {
        const float* const pixels = from.At(at.image, y, x);
        for (int k = 0; k < run * from.channels; k += kLanes)
          Store(to + k, Load<kLanes>(pixels + k));
      }
    }
    return;
  }
  for (int y = top; y < top + height; ++y) {
    for (int x = left; x < left + width; ++x, to += from.channels) {
      if (from.Has(y, x)) {
        std::copy_n(from.At(at.image, y, x), from.channels, to);
      } else {
        std::fill_n(to, from.channels, 0);
      }
    }
  }
}

// The patches of some points as the rows of a matrix, past whose last row and
// column a product may read.
template <int kLanes>
Left PatchesOf(const Planes<float>& from, const Window& window, Size grid,
               Share points, Memory memory) {
  const auto [first, count] = points;
  const bool is_pixels = window.size.Area() == 1 && window.stride == 1 &&
                         window.top == 0 && window.left == 0 &&
                         grid == from.size;
  const int spare = std::max(kSpareRows, CeilDiv(2 * kLanes, from.channels));
  if (is_pixels && first + count + spare <= from.Pixels())
    return {from.At(first), from.pixel_stride, 1};
  const int row_stride = OddLines(window.size.Area() * from.channels);
  float* const rows =
      ThreadScratch(memory).Reserve((count + kSpareRows) * row_stride);
  Cursor at(grid, first);
  for (int row = 0; row < count; ++row, at.Advance())
    CopyPatch<kLanes>(from, window, at, rows + row * row_stride);
  return {rows, row_stride, 1};
}

// A convolution whose point (y, x) is the pixel (y * step + top, x * step +
// left) of its output.
struct Phase {
  Window window;
  std::vector<int> taps;  // Of the kernel, for each pixel of the window.
  int top = 0;
  int left = 0;
  int first_tap = 0;  // Among those of all phases.
};

// In panels; each has a row for each input channel of each phase's taps.
const float* PackKernel(KernelView kernel, std::span<const Phase> phases,
                        int ins, int outs, int64_t panel_size) {
  const int width = PanelWidth();
  const int panels = CeilDiv(outs, width);
  float* const packed = ThreadScratch(kShared).Reserve(panels * panel_size);
  ParallelSimd(panels, [&]<int>(int panel) {
    float* to = packed + panel * panel_size;
    for (const Phase& phase : phases) {
      for (const int tap : phase.taps) {
        kernel.From(0, tap, panel * width)
            .CopyTo(to, width, ins, std::min(width, outs - panel * width));
        to += ins * width;
      }
    }
  });
  return packed;
}

// The most points in a task.
constexpr int kLongest = 96;

void Convolve(const Planes<float> input, KernelView kernel,
              std::span<const Phase> phases, int step, Finish finish,
              const Planes<float> output) {
  const int ins = input.channels;
  const int outs = output.channels;
  const int depth = (phases.back().first_tap + phases.back().taps.size()) * ins;
  const int64_t panel_size = int64_t{depth} * PanelWidth();
  const float* const packed = PackKernel(kernel, phases, ins, outs, panel_size);
  std::vector<float> bias(RoundUp(outs, PanelWidth()));
  if (finish.bias) std::copy_n(finish.bias, outs, bias.begin());

  const Size grid = {CeilDiv(output.size.width, step),
                     CeilDiv(output.size.height, step)};
  const int64_t points = output.count * grid.Area();
  // Few enough for their patches to stay in the cache.
  const int length = depth <= 128 ? kLongest : kLongest / 2;
  ParallelSimd(CeilDiv(points, length), [&]<int kLanes>(int64_t block) {
    const int64_t first = block * length;
    const int count = std::min<int64_t>(length, points - first);
    float* const waste = ThreadScratch(kWaste).Reserve(bias.size());
    for (const Phase& phase : phases) {
      std::array<float*, kLongest + kSpareRows> pixels;
      Cursor at(grid, first);
      for (int row = 0; row < count + kSpareRows; ++row, at.Advance()) {
        const int y = at.y * step + phase.top;
        const int x = at.x * step + phase.left;
        pixels[row] =
            row < count && output.Has(y, x) ? output.At(at.image, y, x) : waste;
      }
      const Left patches = PatchesOf<kLanes>(input, phase.window, grid,
                                             {first, count}, kPatches);
      for (int out = 0; out < outs; out += 2 * kLanes) {
        const Panel panel = {packed + out / (2 * kLanes) * panel_size +
                                 phase.first_tap * ins * 2 * kLanes,
                             2 * kLanes};
        const auto multiply = [&](const auto& store) {
          Multiply<kLanes>(
              {patches.data, patches.row_stride, 1}, count, panel,
              phase.taps.size() * ins,
              [&, offsets = &bias[out], slope = finish.negative_slope](
                  int row, int column, Vector<kLanes> sum) {
                store(row, column,
                      Leak(sum + Load<kLanes>(offsets + column), slope));
              });
        };
        if (out + 2 * kLanes <= outs) {
          multiply([&](int row, int column, Vector<kLanes> value) {
            Store(pixels[row] + out + column, value);
          });
          continue;
        }
        float tail[kLongest + kSpareRows][2 * kLanes];
        multiply(Into{tail[0], 2 * kLanes});
        for (int row = 0; row < count; ++row)
          std::copy_n(tail[row], outs - out, pixels[row] + out);
      }
    }
  });
}

// With a stride of s, the input's pixels fall into s * s classes, each of which
// only some of the kernel's taps ever touch.
std::vector<Phase> BackwardPhases(const Convolution& conv) {
  const int stride = conv.stride;
  // For the class of rows or columns at `offset`: the taps, from the last one
  // down, and the first output that they reach.
  const auto axis = [&](int offset) {
    std::vector<int> taps;
    for (int tap = conv.side - 1; tap >= 0; --tap) {
      if ((offset + conv.side / 2 - tap) % stride == 0) taps.push_back(tap);
    }
    return std::pair(
        taps, taps.empty() ? 0 : (offset + conv.side / 2 - taps[0]) / stride);
  };
  std::vector<Phase> phases;
  int first_tap = 0;
  for (int y = 0; y < stride; ++y) {
    for (int x = 0; x < stride; ++x) {
      const auto [rows, top] = axis(y);
      const auto [columns, left] = axis(x);
      const Size size = {static_cast<int>(columns.size()),
                         static_cast<int>(rows.size())};
      Phase phase = {{size, top, left, 1}, {}, y, x, first_tap};
      for (const int row : rows) {
        for (const int column : columns)
          phase.taps.push_back(row * conv.side + column);
      }
      first_tap += phase.taps.size();
      phases.push_back(std::move(phase));
    }
  }
  return phases;
}

// A task sums over one group of pixels for one slice of the input's channels.
// Both follow from the shapes alone, and the groups are added in order.
void AddKernelGradient(const Convolution& conv, const Planes<float> input,
                       const Planes<float> gradient, float* total) {
  constexpr int kLength = 128;  // Pixels in a product.
  constexpr int kTasks = 32;
  const int taps = conv.side * conv.side;
  const int outs = gradient.channels;
  const int width = std::min(input.channels, taps == 1 ? 128 : 32);
  const int slices = CeilDiv(input.channels, width);
  const int groups = std::bit_floor<unsigned>(std::clamp<int64_t>(
      gradient.Pixels() / (2 * kLength), 1, CeilDiv(kTasks, slices)));
  const int row_stride = OddLines(RoundUp(taps * width, PanelWidth()));
  const int64_t task_size = int64_t{outs + kSpareRows} * row_stride;
  float* const sums =
      ThreadScratch(kShared).Reserve(slices * groups * task_size);

  ParallelSimd(slices * groups, [&]<int kLanes>(int task) {
    const Planes<float> slice = input.Channels(task / groups * width, width);
    const Share group = Share{0, static_cast<int>(gradient.Pixels())}.Part(
        groups, task % groups);
    const int blocks = CeilDiv(group.count, kLength);
    for (int k = 0; k < blocks; ++k) {
      const Share block = group.Part(blocks, k);
      const auto patches_of = [&](Planes<float> from, Window window,
                                  Memory memory) {
        return PatchesOf<kLanes>(from, window, gradient.size, block, memory);
      };
      const Left patches = patches_of(slice, Window::Of(conv), kPatches);
      const Left slopes = patches_of(gradient, Window::Of({}), kSlopes);
      for (int at = 0; at < taps * slice.channels; at += 2 * kLanes) {
        Multiply<kLanes>({slopes.data, 1, slopes.row_stride}, outs,
                         {patches.data + at, patches.row_stride}, block.count,
                         Into{sums + task * task_size + at, row_stride, k > 0});
      }
    }
  });

  ParallelSimd(CeilDiv(outs, kLine), [&]<int>(int part) {
    for (int task = 0; task < slices * groups; ++task) {
      const int first = task / groups * width;
      const int count = input.Channels(first, width).channels;
      for (int out = part * kLine; out < std::min(outs, (part + 1) * kLine);
           ++out) {
        for (int tap = 0; tap < taps; ++tap) {
          AddTo(total + (int64_t{out} * taps + tap) * input.channels + first,
                sums + task * task_size + out * row_stride + tap * count,
                count);
        }
      }
    }
  });
}

}  // namespace

void DirectForward(const Convolution& conv, Planes<float> input, Finish finish,
                   Planes<float> output) {
  const int taps = conv.side * conv.side;
  const int ins = input.channels;
  Phase phase = {Window::Of(conv)};
  for (int tap = 0; tap < taps; ++tap) phase.taps.push_back(tap);
  Convolve(input, {conv.kernel, 1, ins, taps * ins}, {&phase, 1}, 1, finish,
           output);
}

void DirectBackward(const Convolution& conv, Planes<float> input,
                    Planes<float> output_gradient, ConvolutionGradients to) {
  if (to.kernel) AddKernelGradient(conv, input, output_gradient, to.kernel);
  if (to.input.data == nullptr) return;
  const int ins = input.channels;
  Convolve(output_gradient, {conv.kernel, conv.side * conv.side * ins, ins, 1},
           BackwardPhases(conv), conv.stride, {}, to.input);
}

}  // namespace ds
