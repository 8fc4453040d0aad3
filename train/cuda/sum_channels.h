// The kernel of SumChannels. A block adds up some of the pixels for a tile of
// channels, and the tile's last block to finish adds up the blocks: one launch,
// and sums in a fixed order.
#pragma once

#include <algorithm>

#include "train/cuda/kernels.h"

namespace ds {

constexpr int kWarp = 32;
constexpr int kTileChannels = kWarp;
constexpr int kTileSums = 2 * kTileChannels;
constexpr int kTileThreads = 512;
constexpr int kMostTileBlocks = 2048;  // One each for the widest layer's tiles.

// All launches are on the compute stream, so one set serves them.
__device__ float block_sums[kMostTileBlocks][kTileSums];
__device__ unsigned finished_blocks[kMostTileBlocks];

// Of the first `count` rows, once all threads have written theirs.
__device__ inline float ColumnSum(const float (*rows)[kTileSums], int count,
                                  int column) {
  float sum = 0;
  for (int row = 0; row < count; ++row) sum += rows[row][column];
  return sum;
}

template <typename Body, typename Settle>
__global__ void __launch_bounds__(kTileThreads, 2)
    SumChannelsKernel(int channels, const __grid_constant__ Body body,
                      const __grid_constant__ Settle settle) {
  constexpr int kGroups = kTileChannels / Body::kLanes;
  constexpr int kStrands = kTileThreads / kGroups;
  constexpr int kWarps = kTileThreads / kWarp;
  constexpr int kSlices = kTileThreads / kTileSums;
  __shared__ float shared[kWarps][kTileSums];
  __shared__ bool is_last;
  const int thread = threadIdx.x;
  const int tile = blockIdx.x;
  const int parts = gridDim.y;

  const int own = thread % kGroups * Body::kLanes;
  typename Body::Pair mine = {};
  if (const int first = tile * kTileChannels + own; first < channels)
    mine =
        body(first, blockIdx.y * kStrands + thread / kGroups, parts * kStrands);
  for (int which = 0; which < 2; ++which) {
    for (int k = 0; k < Body::kLanes; ++k) {
      float sum = mine[which][k];
      for (int step = kGroups; step < kWarp; step *= 2)
        sum += __shfl_xor_sync(~0u, sum, step);
      if (thread % kWarp < kGroups)
        shared[thread / kWarp][which * kTileChannels + own + k] = sum;
    }
  }
  __syncthreads();
  if (thread < kTileSums) {
    block_sums[tile * parts + blockIdx.y][thread] =
        ColumnSum(shared, kWarps, thread);
    __threadfence();
  }
  __syncthreads();
  // The last increment sets the count back to zero.
  if (thread == 0)
    is_last = atomicInc(&finished_blocks[tile], parts - 1) == parts - 1;
  __syncthreads();
  if (!is_last) return;

  __threadfence();
  float sum = 0;
#pragma unroll 8
  for (int part = thread / kTileSums; part < parts; part += kSlices)
    sum += __ldcg(&block_sums[tile * parts + part][thread % kTileSums]);
  shared[thread / kTileSums][thread % kTileSums] = sum;
  __syncthreads();
  if (const int channel = tile * kTileChannels + thread;
      thread < kTileChannels && channel < channels) {
    settle(channel, ColumnSum(shared, kSlices, thread),
           ColumnSum(shared, kSlices, kTileChannels + thread));
  }
}

template <typename Body, typename Settle>
void CudaSumChannels(int pixels, int channels, const Body& body,
                     const Settle& settle) {
  constexpr int kPixelsOfBlock =
      2 * kTileThreads * Body::kLanes / kTileChannels;
  const int tiles = (channels + kTileChannels - 1) / kTileChannels;
  const int resident = std::min(2 * CudaProcessors(), kMostTileBlocks);
  const int parts =
      std::max(std::min(pixels / kPixelsOfBlock, resident / tiles), 1);
  SumChannelsKernel<<<dim3(tiles, parts), kTileThreads, 0, CudaStream()>>>(
      channels, body, settle);
  CudaCheckLaunch();
}

}  // namespace ds
