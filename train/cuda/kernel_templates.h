// The kernels of ForEach and SumEach. A .cu file includes this, and
// instantiates CudaForEach or CudaSumEach for each of its bodies.
#pragma once

#include "train/cuda/kernels.h"

namespace ds {

constexpr int kCudaBlock = 256;

inline unsigned BlocksFor(int64_t count) {
  return (count + kCudaBlock - 1) / kCudaBlock;
}

template <typename Body>
__global__ void __launch_bounds__(kCudaBlock)
    ForEachKernel(int64_t count, const __grid_constant__ Body body) {
  const int64_t i = int64_t{blockIdx.x} * kCudaBlock + threadIdx.x;
  if (i < count) body(i);
}

template <typename Body>
__global__ void __launch_bounds__(kCudaBlock)
    SumEachKernel(int count, const __grid_constant__ Body body, Sums* sums) {
  const int i = blockIdx.x * kCudaBlock + threadIdx.x;
  const Sums mine = i < count ? body(blockIdx.y, i) : Sums{};
  for (size_t k = 0; k < mine.size(); ++k) {
    float sum = mine[k];
    for (int step = warpSize / 2; step > 0; step /= 2) {
      sum += __shfl_down_sync(~0u, sum, step);
    }
    if (threadIdx.x % warpSize == 0 && sum != 0)
      atomicAdd(&sums[blockIdx.y][k], sum);
  }
}

template <typename Body>
void CudaForEach(int64_t count, const Body& body) {
  if (count == 0) return;
  ForEachKernel<<<BlocksFor(count), kCudaBlock, 0, CudaStream()>>>(count, body);
  CudaCheckLaunch();
}

// A grid has at most 65,535 rows, and so that many groups.
template <typename Body>
void CudaSumEach(int groups, int count, const Body& body, Sums* sums) {
  if (groups == 0 || count == 0) return;
  const dim3 grid(BlocksFor(count), groups);
  SumEachKernel<<<grid, kCudaBlock, 0, CudaStream()>>>(count, body, sums);
  CudaCheckLaunch();
}

}  // namespace ds
