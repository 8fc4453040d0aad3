#include <algorithm>
#include <stdexcept>
#include <string>

#include "train/cuda/kernels.h"
#include "train/detectors/detectnet_math.h"
#include "train/detectors/yolo_math.h"
#include "train/run/optimizer_math.h"

namespace ds {
namespace {

constexpr int kBlock = 256;

// Torch throws on a device's faults too, so both reach the same handler.
void Require(cudaError_t error) {
  if (error == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(error));
}

unsigned BlocksFor(int64_t count) {
  return std::max<int64_t>(1, (count + kBlock - 1) / kBlock);
}

__global__ void ProbeKernel() {}

template <typename Body>
__global__ void ForEachKernel(int64_t count, const Body body) {
  const int64_t i = int64_t{blockIdx.x} * kBlock + threadIdx.x;
  if (i < count) body(i);
}

template <typename Body>
__global__ void SumEachKernel(int count, const Body body, Sums* sums) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  const Sums mine = i < count ? body(blockIdx.y, i) : Sums{};
  for (size_t k = 0; k < mine.size(); ++k) {
    float sum = mine[k];
    for (int step = warpSize / 2; step > 0; step /= 2) {
      sum += __shfl_down_sync(~0u, sum, step);
    }
    if (threadIdx.x % warpSize == 0) atomicAdd(&sums[blockIdx.y][k], sum);
  }
}

}  // namespace

template <typename Body>
void CudaForEach(int64_t count, const Body& body) {
  ForEachKernel<<<BlocksFor(count), kBlock>>>(count, body);
  Require(cudaGetLastError());
}

template <typename Body>
void CudaSumEach(int groups, int count, const Body& body, Sums* sums) {
  SumEachKernel<<<dim3(BlocksFor(count), groups), kBlock>>>(count, body, sums);
  Require(cudaGetLastError());
}

const char* WhyNoCuda() {
  ProbeKernel<<<1, 1>>>();
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

bool CudaHasBFloat16() {
  int device = 0;
  int major = 0;
  Require(cudaGetDevice(&device));
  Require(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor,
                                 device));
  return major >= 8;
}

int64_t CudaFreeBytes() {
  size_t free = 0;
  size_t total = 0;
  Require(cudaMemGetInfo(&free, &total));
  return free;
}

void CudaCopy(void* to, const void* from, size_t bytes) {
  Require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

// Every body that runs on a device.
template void CudaSumEach(int, int, const DetectNetCell&, Sums*);
template void CudaSumEach(int, int, const WeighDetectNetCosts&, Sums*);
template void CudaForEach(int64_t, const TallyStep&);
template void CudaForEach(int64_t, const Update<Adam<false>>&);
template void CudaForEach(int64_t, const Update<Adam<true>>&);
template void CudaForEach(int64_t, const Update<Sgd>&);
template void CudaForEach(int64_t, const Update<RmsProp>&);
template void CudaForEach(int64_t, const Average&);
template void CudaForEach(int64_t, const ClearSums&);
template void CudaSumEach(int, int, const YoloMatcher&, Sums*);
template void CudaSumEach(int, int, const YoloPredictionLoss&, Sums*);
template void CudaSumEach(int, int, const YoloClassCosts&, Sums*);

}  // namespace ds
