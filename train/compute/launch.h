// Runs a per-element body on a device. A body is a trivially copyable struct
// from a *_math.h header, whose pointers lead into that device's memory; each
// is listed once in a .cu file of train/cuda/. On the CPU no result depends on
// the number of threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "train/compute/device.h"
#include "train/compute/host_device.h"
#include "train/compute/simd.h"
#include "train/cuda/kernels.h"

namespace ds {

// Calls body(i) for each i below `count`. The calls must not depend on each
// other; on the CPU they are vectorised where the body allows it.
template <typename Body>
void ForEach(Device device, int64_t count, const Body& body) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaForEach(count, body);
  }
  constexpr int64_t kChunk = 4096;
  ParallelSimd((count + kChunk - 1) / kChunk, [&]<int>(int64_t chunk) {
    const Body local = body;  // So that its stores cannot alias its fields.
    const int64_t end = std::min(count, (chunk + 1) * kChunk);
#pragma omp simd
    for (int64_t i = chunk * kChunk; i < end; ++i) local(i);
  });
}

// For each group g, adds body(g, i) over all i below `count` to sums[g].
template <typename Body>
void SumEach(Device device, int groups, int count, const Body& body,
             Sums* sums) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaSumEach(groups, count, body, sums);
  }
  constexpr int kChunk = 1024;
  const int chunks = (count + kChunk - 1) / kChunk;
  std::vector<Sums> parts(groups * chunks);
  const auto add = [](Sums& to, const Sums& from) {
    for (size_t k = 0; k < to.size(); ++k) to[k] += from[k];
  };
#pragma omp parallel for schedule(dynamic)
  for (int part = 0; part < groups * chunks; ++part) {
    const int first = part % chunks * kChunk;
    Sums sum = {};
    for (int i = first; i < std::min(count, first + kChunk); ++i) {
      add(sum, body(part / chunks, i));
    }
    parts[part] = sum;
  }
  for (int part = 0; part < groups * chunks; ++part) {
    add(sums[part / chunks], parts[part]);
  }
}

// Takes two sums over pixels for each channel, always in the same order, and
// calls settle(channel, one, other). body(first, strand, strands) returns both
// for Body::kLanes channels from `first` on, over one in `strands` pixels.
template <typename Body, typename Settle>
void SumChannels(Device device, int pixels, int channels, const Body& body,
                 const Settle& settle) {
  if constexpr (kHasCudaKernels) {
    if (device.cuda) return CudaSumChannels(pixels, channels, body, settle);
  }
  constexpr int kStrands = 64;
  ShareOut(channels / Body::kLanes, [&](int64_t group) {
    const int first = group * Body::kLanes;
    typename Body::Pair total = {};
    for (int strand = 0; strand < kStrands; ++strand) {
      const auto part = body(first, strand, kStrands);
      for (int k = 0; k < Body::kLanes; ++k) {
        total[0][k] += part[0][k];
        total[1][k] += part[1][k];
      }
    }
    for (int k = 0; k < Body::kLanes; ++k)
      settle(first + k, total[0][k], total[1][k]);
  });
}

}  // namespace ds
