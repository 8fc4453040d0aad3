// The layers without weights, for a few channels of one pixel of their result.
#pragma once

#include <algorithm>

#include "formats/dataset/geometry.h"
#include "train/compute/activation_math.h"
#include "train/network/rows.h"

namespace ds {

// The activation of one or two terms' sum. With one and no activation, a copy.
template <typename Rows>
struct SumRows {
  AnyActivation activation;
  Rows result;
  Rows term;
  Rows other;  // May have no data; or a stride of 0, as a bias.

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    using Lanes = typename Rows::Lanes;
    Lanes sum = term.Load(pixel, first);
    const Lanes more = other.numbers.data ? other.Load(pixel, first) : Lanes{};
    activation.With([&](auto activate) {
      for (int k = 0; k < Rows::kLanes; ++k)
        sum[k] = activate(sum[k] + more[k]).value;
    });
    result.Store(pixel, first, sum);
  }
};

template <typename Rows>
struct ActivateRowsBackward {
  AnyActivation activation;
  Rows result;
  Rows input;  // For a leaky ReLU, its output serves too.
  Rows gradient;

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    const auto x = input.Load(pixel, first);
    auto dx = gradient.Load(pixel, first);
    activation.With([&](auto activate) {
      for (int k = 0; k < Rows::kLanes; ++k) dx[k] *= activate(x[k]).grad;
    });
    result.Store(pixel, first, dx);
  }
};

// A batch of images' pixels, numbered as rows are.
struct Raster {
  struct Place {
    int image, y, x;
  };

  Size size;

  DS_HOST_DEVICE Place PlaceOf(uint32_t pixel) const {
    const uint32_t row = pixel / size.width;
    return {static_cast<int>(row / size.height),
            static_cast<int>(row % size.height),
            static_cast<int>(pixel % size.width)};
  }
  DS_HOST_DEVICE int PixelAt(int image, int y, int x) const {
    return (image * size.height + y) * size.width + x;
  }
  DS_HOST_DEVICE bool Has(int y, int x) const {
    return y >= 0 && y < size.height && x >= 0 && x < size.width;
  }
};

// Pads with zeros. Of equal values, the first one wins.
struct PoolWindows {
  int side;
  int stride;
  Raster input;
  Raster output;

  DS_HOST_DEVICE int Start(int window) const {
    return window * stride - (side - 1) / 2;
  }
  // Of the windows that hold a row or a column.
  DS_HOST_DEVICE int First(int at) const {
    return std::max(at - Start(0) - side + stride, 0) / stride;
  }
  DS_HOST_DEVICE int Last(int at, int windows) const {
    return std::min((at - Start(0)) / stride, windows - 1);
  }
};

template <typename Rows>
struct PoolRows {
  PoolWindows windows;
  Rows result;
  Rows input;
  Rows winners;  // Their places in the windows, which even bfloat16 can count.

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    using Lanes = typename Rows::Lanes;
    const auto [image, row, column] = windows.output.PlaceOf(pixel);
    Lanes most = {};
    Lanes winner = {};
    int place = 0;
    for (int y = windows.Start(row); y < windows.Start(row) + windows.side;
         ++y) {
      for (int k = 0; k < windows.side; ++k, ++place) {
        const int x = windows.Start(column) + k;
        const Lanes value =
            windows.input.Has(y, x)
                ? input.Load(windows.input.PixelAt(image, y, x), first)
                : Lanes{};
        for (int lane = 0; lane < Rows::kLanes; ++lane) {
          const bool wins = place == 0 || value[lane] > most[lane];
          most[lane] = wins ? value[lane] : most[lane];
          winner[lane] = wins ? place : winner[lane];
        }
      }
    }
    result.Store(pixel, first, most);
    if (winners.numbers.data) winners.Store(pixel, first, winner);
  }
};

// Each pixel gathers from the windows that it has won, so that no two threads
// write to one place.
template <typename Rows>
struct PoolRowsBackward {
  PoolWindows windows;
  Rows result;
  Rows winners;
  Rows gradient;

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    const auto [image, y, x] = windows.input.PlaceOf(pixel);
    const Size size = windows.output.size;
    typename Rows::Lanes sum = {};
    for (int row = windows.First(y); row <= windows.Last(y, size.height);
         ++row) {
      for (int column = windows.First(x); column <= windows.Last(x, size.width);
           ++column) {
        const int window = windows.output.PixelAt(image, row, column);
        const float place =
            (y - windows.Start(row)) * windows.side + x - windows.Start(column);
        const auto winner = winners.Load(window, first);
        const auto dy = gradient.Load(window, first);
        for (int k = 0; k < Rows::kLanes; ++k)
          sum[k] += winner[k] == place ? dy[k] : 0;
      }
    }
    result.Store(pixel, first, sum);
  }
};

// Nearest neighbour, by 2.
struct Doubling {
  Raster input;
  Raster output;
};

template <typename Rows>
struct UpsampleRows {
  Doubling sizes;
  Rows result;
  Rows input;

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    const auto [image, y, x] = sizes.output.PlaceOf(pixel);
    result.Store(pixel, first,
                 input.Load(sizes.input.PixelAt(image, y / 2, x / 2), first));
  }
};

template <typename Rows>
struct UpsampleRowsBackward {
  Doubling sizes;
  Rows result;
  Rows gradient;

  DS_HOST_DEVICE void operator()(int pixel, int first) const {
    const auto [image, y, x] = sizes.input.PlaceOf(pixel);
    typename Rows::Lanes sum = {};
    for (int corner = 0; corner < 4; ++corner) {
      const auto dy = gradient.Load(
          sizes.output.PixelAt(image, 2 * y + corner / 2, 2 * x + corner % 2),
          first);
      for (int k = 0; k < Rows::kLanes; ++k) sum[k] += dy[k];
    }
    result.Store(pixel, first, sum);
  }
};

}  // namespace ds
