// Activations as a card's kernels see them: [pixel][channel], where the
// channels may be some of a wider array's. A thread takes a few neighbouring
// channels of a pixel, and neighbouring threads take neighbouring memory.
#pragma once

#include <array>
#include <cstdint>

#include "train/compute/host_device.h"
#include "train/compute/numbers.h"

namespace ds {

template <typename T, int kCount>
struct alignas(kCount * sizeof(T) < 16 ? kCount * sizeof(T) : 16)
    [[gnu::may_alias]] Pack {
  T values[kCount];

  DS_HOST_DEVICE T& operator[](int k) { return values[k]; }
  DS_HOST_DEVICE const T& operator[](int k) const { return values[k]; }

  DS_HOST_DEVICE static Pack At(const T* first) {
    return *reinterpret_cast<const Pack*>(first);
  }
};

// Eight 16-bit numbers at a time, which is the widest load that a card has.
// Each pixel's must start at a multiple of 16 bytes.
template <typename T>
struct PackedRows {
  static constexpr int kLanes = 8;
  using Lanes = Pack<float, kLanes>;

  Numbers numbers;
  int stride;

  DS_HOST_DEVICE Lanes Load(int64_t pixel, int first) const {
    const auto pack = Pack<T, kLanes>::At(Address(pixel, first));
    Lanes lanes;
    for (int k = 0; k < kLanes; ++k) lanes[k] = Widen(pack[k]);
    return lanes;
  }

  DS_HOST_DEVICE void Store(int64_t pixel, int first,
                            const Lanes& lanes) const {
    Pack<T, kLanes> pack;
    for (int k = 0; k < kLanes; ++k) Narrow(lanes[k], pack[k]);
    *reinterpret_cast<Pack<T, kLanes>*>(Address(pixel, first)) = pack;
  }

  DS_HOST_DEVICE T* Address(int64_t pixel, int first) const {
    return static_cast<T*>(numbers.data) + pixel * stride + first;
  }
};

// One number at a time, for any precision and any count of channels.
struct LooseRows {
  static constexpr int kLanes = 1;
  using Lanes = Pack<float, kLanes>;

  Numbers numbers;
  int stride;

  DS_HOST_DEVICE Lanes Load(int64_t pixel, int first) const {
    return {numbers.Get(pixel * stride + first)};
  }

  DS_HOST_DEVICE void Store(int64_t pixel, int first,
                            const Lanes& lanes) const {
    numbers.Set(pixel * stride + first, lanes[0]);
  }
};

// For ForEach: calls body(pixel, first channel) for each thread's share.
template <template <typename> typename Body, typename Rows>
struct OverRows {
  Body<Rows> body;
  uint32_t groups;  // Of lanes, in a pixel.

  DS_HOST_DEVICE void operator()(int64_t i) const {
    const auto index = static_cast<uint32_t>(i);  // Divides far faster.
    body(index / groups, index % groups * Rows::kLanes);
  }
};

}  // namespace ds
