// Runs the bodies that take rows.h's rows on tensors.
#pragma once

#include <limits>
#include <new>

#include "train/compute/launch.h"
#include "train/network/layer.h"
#include "train/network/rows.h"

namespace ds {

// A tensor's memory, as the kind of rows that a body asks for. An undefined
// tensor gives rows without data.
struct AnyRows {
  // `tensor` must be as ChannelsLast leaves it.
  explicit AnyRows(const at::Tensor& tensor) {
    if (!tensor.defined()) return;
    numbers = {tensor.data_ptr(), PrecisionOf(tensor)};
    stride = tensor.stride(3);
  }

  bool IsPacked() const {
    return stride % PackedRows<BFloat16>::kLanes == 0 &&
           reinterpret_cast<uintptr_t>(numbers.data) % 16 == 0;
  }

  template <typename Rows>
  Rows As() const {
    return {numbers, stride};
  }

  Numbers numbers;
  int stride = 0;
};

inline int PixelsOf(const at::Tensor& tensor) {
  return tensor.size(0) * tensor.size(2) * tensor.size(3);
}

// Calls use(rows...) with the fastest kind of rows that suits all the tensors.
// They have the type and the channels of the first.
template <typename Use, typename... Others>
void WithRows(const Use& use, const at::Tensor& first,
              const Others&... others) {
  const auto as = [&]<typename Rows>(Rows) {
    use(AnyRows(first).As<Rows>(), AnyRows(others).template As<Rows>()...);
  };
  const Precision precision = PrecisionOf(first);
  if (precision == Precision::kFloat32 ||
      first.size(1) % PackedRows<BFloat16>::kLanes != 0 ||
      !(AnyRows(first).IsPacked() && ... && AnyRows(others).IsPacked())) {
    return as(LooseRows());
  }
  if (precision == Precision::kFloat16) return as(PackedRows<Float16>());
  as(PackedRows<BFloat16>());
}

// Runs Body{how, result, others...} over all of `result`.
template <template <typename> typename Body, typename How, typename... Others>
void FillRows(const How& how, const at::Tensor& result,
              const Others&... others) {
  // Kernels count in 32 bits. As for memory, the trainer then takes less at
  // once.
  if (result.numel() > std::numeric_limits<int>::max()) throw std::bad_alloc();
  WithRows(
      [&]<typename Rows>(Rows to, auto... from) {
        const uint32_t groups = result.size(1) / Rows::kLanes;
        ForEach({.cuda = result.is_cuda()}, int64_t{groups} * PixelsOf(result),
                OverRows<Body, Rows>{{how, to, from...}, groups});
      },
      result, others...);
}

}  // namespace ds
