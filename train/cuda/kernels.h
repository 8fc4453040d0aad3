// The CUDA side of train/compute/launch.h.
#pragma once

#include <cstdint>

#include "train/compute/host_device.h"
#include "train/cuda/runtime.h"

namespace ds {

template <typename Body>
void CudaForEach(int64_t count, const Body& body);

template <typename Body>
void CudaSumEach(int groups, int count, const Body& body, Sums* sums);

template <typename Body, typename Settle>
void CudaSumChannels(int pixels, int channels, const Body& body,
                     const Settle& settle);

}  // namespace ds
