// For per-element code that is written once and runs on the CPU and on CUDA.
// Headers named *_math.h hold it: no tensors, no allocation, no Abseil.
#pragma once

#include <array>

#ifdef __CUDACC__
#define DS_HOST_DEVICE __host__ __device__
#else
#define DS_HOST_DEVICE
#endif

// Before a loop: has a card start the loads of so many turns at once.
#ifdef __CUDA_ARCH__
#define DS_PRAGMA(text) _Pragma(#text)
#define DS_UNROLL(turns) DS_PRAGMA(unroll turns)
#else
#define DS_UNROLL(turns)
#endif

namespace ds {

// What the body of a SumEach returns for one element.
using Sums = std::array<float, 4>;

template <typename T>
struct ValueAndGrad {
  T value;
  T grad;
};

}  // namespace ds
