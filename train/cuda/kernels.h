// The CUDA side of train/compute/launch.h. Launches go to the default stream,
// which Torch uses too.
#pragma once

#include <cstdint>

#include "train/compute/host_device.h"

namespace ds {

// False in a build without the CUDA Toolkit.
inline constexpr bool kHasCudaKernels = DSKIT_CUDA;

template <typename Body>
void CudaForEach(int64_t count, const Body& body);

template <typename Body>
void CudaSumEach(int groups, int count, const Body& body, Sums* sums);

// Null if our kernels can run on the current card; otherwise why not.
const char* WhyNoCuda();

bool CudaHasBFloat16();

int64_t CudaFreeBytes();

void CudaCopy(void* to, const void* from, size_t bytes);

}  // namespace ds
