#include "train/cpu/pointwise.h"

#include <algorithm>
#include <vector>

#include "train/compute/activation_math.h"
#include "train/compute/simd.h"

namespace ds {
namespace {

// Calls body(image, y, x) for each pixel of `planes`, a row in a task.
template <typename Body>
void ForEachPlace(const Planes<float>& planes, const Body& body) {
  const Size size = planes.size;
  ParallelSimd(planes.count * size.height, [&]<int>(int row) {
    const Body local = body;  // So that no store can alias what it holds.
    for (int x = 0; x < size.width; ++x)
      local(row / size.height, row % size.height, x);
  });
}

template <typename Body>
void ForEachChannel(int count, const Body& body) {
#pragma omp simd
  for (int c = 0; c < count; ++c) body(c);
}

// Calls visit(y, x) for each place in the window of an output's pixel.
template <typename Visit>
void ForWindow(Pooling pooling, int row, int column, const Visit& visit) {
  const int top = row * pooling.stride - (pooling.side - 1) / 2;
  const int left = column * pooling.stride - (pooling.side - 1) / 2;
  for (int y = top; y < top + pooling.side; ++y) {
    for (int x = left; x < left + pooling.side; ++x) visit(y, x);
  }
}

}  // namespace

void SumAndLeak(std::span<const Planes<float>> terms, float negative_slope,
                Planes<float> output) {
  ForEachPlace(output, [=](int image, int y, int x) {
    float* const to = output.At(image, y, x);
    const float* sum = terms[0].At(image, y, x);
    if (terms.size() == 1) {
      ForEachChannel(output.channels,
                     [=](int c) { to[c] = Leak(sum[c], negative_slope); });
    }
    for (size_t k = 1; k < terms.size(); ++k, sum = to) {
      const float* const term = terms[k].At(image, y, x);
      const float slope = k + 1 == terms.size() ? negative_slope : 1;
      ForEachChannel(output.channels,
                     [=](int c) { to[c] = Leak(sum[c] + term[c], slope); });
    }
  });
}

void LeakBackward(Planes<float> output, Planes<float> gradient,
                  float negative_slope, Planes<float> result) {
  ForEachPlace(output, [=](int image, int y, int x) {
    const float* const value = output.At(image, y, x);
    const float* const from = gradient.At(image, y, x);
    float* const to = result.At(image, y, x);
    ForEachChannel(output.channels, [=](int c) {
      to[c] = from[c] * LeakyRelu{negative_slope}(value[c]).grad;
    });
  });
}

void ApplyMish(Planes<float> values) {
  ForEachPlace(values, [=](int image, int y, int x) {
    float* const at = values.At(image, y, x);
    ForEachChannel(values.channels,
                   [=](int c) { at[c] = Mish()(at[c]).value; });
  });
}

void Concatenate(std::span<const Planes<float>> parts, Planes<float> output) {
  ForEachPlace(output, [=](int image, int y, int x) {
    float* to = output.At(image, y, x);
    for (const Planes<float>& part : parts)
      to = std::copy_n(part.At(image, y, x), part.channels, to);
  });
}

void Upsample(Planes<float> input, Planes<float> output) {
  ForEachPlace(output, [=](int image, int y, int x) {
    std::copy_n(input.At(image, y / 2, x / 2), input.channels,
                output.At(image, y, x));
  });
}

void UpsampleBackward(Planes<float> gradient, Planes<float> result) {
  ForEachPlace(result, [=](int image, int y, int x) {
    const float* const top = gradient.At(image, 2 * y, 2 * x);
    const float* const bottom = gradient.At(image, 2 * y + 1, 2 * x);
    const int64_t right = gradient.pixel_stride;
    float* const to = result.At(image, y, x);
    ForEachChannel(result.channels, [=](int c) {
      to[c] = top[c] + top[right + c] + bottom[c] + bottom[right + c];
    });
  });
}

void MaxPool(Pooling pooling, Planes<float> input, Planes<float> output) {
  const std::vector<float> zeros(input.channels);
  ForEachPlace(
      output, [=, padding = zeros.data()](int image, int row, int column) {
        float* const to = output.At(image, row, column);
        const float* most = nullptr;
        ForWindow(pooling, row, column, [&](int y, int x) {
          const float* const from =
              input.Has(y, x) ? input.At(image, y, x) : padding;
          const float* const before = most ? most : from;
          ForEachChannel(input.channels,
                         [=](int c) { to[c] = std::max(before[c], from[c]); });
          most = to;
        });
      });
}

// Finding the winners again is cheaper than keeping them. Windows may overlap,
// so a task has whole images, and some of their channels.
void MaxPoolBackward(Pooling pooling, Planes<float> input, Planes<float> output,
                     Planes<float> gradient, Planes<float> result) {
  constexpr int kWidth = 128;
  const int parts = (input.channels + kWidth - 1) / kWidth;
  ParallelSimd(input.count * parts, [&]<int>(int task) {
    const int image = task / parts;
    const int first = task % parts * kWidth;
    const Planes<float> mine = result.Channels(first, kWidth);
    float zeros[kWidth] = {};
    float waste[kWidth] = {};
    float unclaimed[kWidth];
    int cleared = 0;  // Rows; just ahead of their use, so that they are cached.
    const auto clear_until = [&](int end) {
      for (; cleared < std::min(end, mine.size.height); ++cleared) {
        for (int x = 0; x < mine.size.width; ++x)
          std::fill_n(mine.At(image, cleared, x), mine.channels, 0);
      }
    };
    for (int row = 0; row < output.size.height; ++row) {
      clear_until(row * pooling.stride + pooling.side);
      for (int column = 0; column < output.size.width; ++column) {
        const float* const most = output.At(image, row, column) + first;
        const float* left = gradient.At(image, row, column) + first;
        ForWindow(pooling, row, column, [&](int y, int x) {
          const bool inside = input.Has(y, x);
          const float* const value =
              inside ? input.At(image, y, x) + first : zeros;
          float* const to = inside ? mine.At(image, y, x) : waste;
          ForEachChannel(mine.channels, [=, rest = unclaimed](int c) {
            const float offered = left[c];
            const bool wins = value[c] == most[c];
            to[c] += wins ? offered : 0;
            rest[c] = wins ? 0 : offered;
          });
          left = unclaimed;
        });
      }
    }
    clear_until(mine.size.height);
  });
}

}  // namespace ds
