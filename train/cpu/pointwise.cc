#include "train/cpu/pointwise.h"

#include <algorithm>
#include <vector>

#include "train/compute/activation_math.h"
#include "train/compute/simd.h"

namespace ds {
namespace {

// Calls body(image, y, x) for each pixel of `planes`, a row in a task.
template <typename T, typename Body>
void ForEachPlace(const Planes<T>& planes, const Body& body) {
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

template <typename T>
void SumAndLeak(std::span<const Planes<T>> terms, float negative_slope,
                Planes<T> output) {
  ForEachPlace(output, [=](int image, int y, int x) {
    T* const to = output.At(image, y, x);
    const T* sum = terms[0].At(image, y, x);
    if (terms.size() == 1) {
      ForEachChannel(output.channels, [=](int c) {
        Narrow(Leak(Widen(sum[c]), negative_slope), to[c]);
      });
    }
    for (size_t k = 1; k < terms.size(); ++k, sum = to) {
      const T* const term = terms[k].At(image, y, x);
      const float slope = k + 1 == terms.size() ? negative_slope : 1;
      ForEachChannel(output.channels, [=](int c) {
        Narrow(Leak(Widen(sum[c]) + Widen(term[c]), slope), to[c]);
      });
    }
  });
}

template <typename T>
void LeakBackward(Planes<T> output, Planes<T> gradient, float negative_slope,
                  Planes<T> result) {
  ForEachPlace(output, [=](int image, int y, int x) {
    const T* const value = output.At(image, y, x);
    const T* const from = gradient.At(image, y, x);
    T* const to = result.At(image, y, x);
    ForEachChannel(output.channels, [=](int c) {
      Narrow(Widen(from[c]) * LeakyRelu{negative_slope}(Widen(value[c])).grad,
             to[c]);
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

template <typename T>
void Concatenate(std::span<const Planes<T>> parts, Planes<T> output) {
  ForEachPlace(output, [=](int image, int y, int x) {
    T* to = output.At(image, y, x);
    for (const Planes<T>& part : parts)
      to = std::copy_n(part.At(image, y, x), part.channels, to);
  });
}

template <typename T>
void Upsample(Planes<T> input, Planes<T> output) {
  ForEachPlace(output, [=](int image, int y, int x) {
    std::copy_n(input.At(image, y / 2, x / 2), input.channels,
                output.At(image, y, x));
  });
}

template <typename T>
void UpsampleBackward(Planes<T> gradient, Planes<T> result) {
  ForEachPlace(result, [=](int image, int y, int x) {
    const T* const top = gradient.At(image, 2 * y, 2 * x);
    const T* const bottom = gradient.At(image, 2 * y + 1, 2 * x);
    const int64_t right = gradient.pixel_stride;
    T* const to = result.At(image, y, x);
    ForEachChannel(result.channels, [=](int c) {
      Narrow(Widen(top[c]) + Widen(top[right + c]) + Widen(bottom[c]) +
                 Widen(bottom[right + c]),
             to[c]);
    });
  });
}

template <typename T>
void MaxPool(Pooling pooling, Planes<T> input, Planes<T> output) {
  const std::vector<T> zeros(input.channels);
  ForEachPlace(output, [=, padding = zeros.data()](int image, int row,
                                                   int column) {
    T* const to = output.At(image, row, column);
    const T* most = nullptr;
    ForWindow(pooling, row, column, [&](int y, int x) {
      const T* const from = input.Has(y, x) ? input.At(image, y, x) : padding;
      const T* const before = most ? most : from;
      ForEachChannel(input.channels, [=](int c) {
        Narrow(std::max(Widen(before[c]), Widen(from[c])), to[c]);
      });
      most = to;
    });
  });
}

// Finding the winners again is cheaper than keeping them. Windows may overlap,
// so a task has whole images, and some of their channels.
template <typename T>
void MaxPoolBackward(Pooling pooling, Planes<T> input, Planes<T> output,
                     Planes<T> gradient, Planes<T> result) {
  constexpr int kWidth = 128;
  const int parts = (input.channels + kWidth - 1) / kWidth;
  ParallelSimd(input.count * parts, [&]<int>(int task) {
    const int image = task / parts;
    const int first = task % parts * kWidth;
    const Planes<T> mine = result.Channels(first, kWidth);
    T zeros[kWidth] = {};
    T waste[kWidth] = {};
    T unclaimed[kWidth];
    int cleared = 0;  // Rows; just ahead of their use, so that they are cached.
    const auto clear_until = [&](int end) {
      for (; cleared < std::min(end, mine.size.height); ++cleared) {
        for (int x = 0; x < mine.size.width; ++x)
          std::fill_n(mine.At(image, cleared, x), mine.channels, T{});
      }
    };
    for (int row = 0; row < output.size.height; ++row) {
      clear_until(row * pooling.stride + pooling.side);
      for (int column = 0; column < output.size.width; ++column) {
        const T* const most = output.At(image, row, column) + first;
        const T* left = gradient.At(image, row, column) + first;
        ForWindow(pooling, row, column, [&](int y, int x) {
          const bool inside = input.Has(y, x);
          const T* const value = inside ? input.At(image, y, x) + first : zeros;
          T* const to = inside ? mine.At(image, y, x) : waste;
          ForEachChannel(mine.channels, [=, rest = unclaimed](int c) {
            const float offered = Widen(left[c]);
            const bool wins = Widen(value[c]) == Widen(most[c]);
            Narrow(Widen(to[c]) + (wins ? offered : 0), to[c]);
            Narrow(wins ? 0 : offered, rest[c]);
          });
          left = unclaimed;
        });
      }
    }
    clear_until(mine.size.height);
  });
}

#define DS_POINTWISE(T)                                                   \
  template void SumAndLeak(std::span<const Planes<T>>, float, Planes<T>); \
  template void LeakBackward(Planes<T>, Planes<T>, float, Planes<T>);     \
  template void Concatenate(std::span<const Planes<T>>, Planes<T>);       \
  template void Upsample(Planes<T>, Planes<T>);                           \
  template void UpsampleBackward(Planes<T>, Planes<T>);                   \
  template void MaxPool(Pooling, Planes<T>, Planes<T>);                   \
  template void MaxPoolBackward(Pooling, Planes<T>, Planes<T>, Planes<T>, \
                                Planes<T>)
DS_POINTWISE(float);
DS_POINTWISE(BFloat16);

}  // namespace ds
