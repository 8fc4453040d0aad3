#pragma once

#include "train/compute/device.h"

namespace ds {

// The memory of `buffer`, which is first replaced if it holds fewer than
// `size`.
template <typename T>
T* Grown(Buffer<T>& buffer, Device device, size_t size) {
  if (buffer.size() < size) buffer = Buffer<T>(device, size);
  return buffer.data();
}

}  // namespace ds
