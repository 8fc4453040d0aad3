// CPU loops that are written once and compiled for each width of vector.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>

namespace ds {

template <int kLanes>
struct VectorOf {
  using Type [[gnu::vector_size(kLanes * sizeof(float))]] = float;
};

// kLanes floats, with arithmetic on all of them at once.
template <int kLanes>
using Vector = typename VectorOf<kLanes>::Type;

template <int kLanes>
Vector<kLanes> Load(const float* from) {
  Vector<kLanes> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename V>
void Store(float* to, V vector) {
  std::memcpy(to, &vector, sizeof vector);
}

#ifdef __x86_64__
inline int SimdLanes() {
  if (__builtin_cpu_supports("avx512bw")) return 16;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 8
                                                                         : 4;
}

// `flatten` inlines all that the body calls, which so gets these instructions.
template <typename Body>
[[gnu::target("avx512f,avx512bw,avx512vl,avx512dq,fma"), gnu::flatten]] void
RunWithAvx512(const Body& body, int64_t index) {
  body.template operator()<16>(index);
}

template <typename Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void RunWithAvx2(const Body& body,
                                                           int64_t index) {
  body.template operator()<8>(index);
}
#else
inline int SimdLanes() { return 4; }
#endif

// Calls body<SimdLanes()>(index), compiled for this processor.
template <typename Body>
void RunSimd(const Body& body, int64_t index) {
#ifdef __x86_64__
  if (SimdLanes() == 16) return RunWithAvx512(body, index);
  if (SimdLanes() == 8) return RunWithAvx2(body, index);
#endif
  body.template operator()<4>(index);
}

// Calls `body` for each index below `count`, on the threads that Torch uses
// too: a second pool would compete with them while they spin. What `body`
// throws, as for want of memory, reaches the caller.
void ShareOut(int64_t count, const std::function<void(int64_t)>& body);

template <typename Body>
void ParallelSimd(int64_t count, const Body& body) {
  ShareOut(count, [&](int64_t index) { RunSimd(body, index); });
}

}  // namespace ds
