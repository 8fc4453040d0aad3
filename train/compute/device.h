// Where a network runs, and memory there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

// Of activations and convolutions. Weights and losses are always float32.
enum class Precision { kFloat32, kBFloat16 };

struct Device {
  bool cuda = false;
  Precision precision = Precision::kFloat32;
  // On the CPU, runs Torch's layers as CUDA does, and none of train/cpu/.
  bool torch_layers = false;

  // The eight bits of bfloat16 would leave a thermal image a few levels.
  Device ForBitDepth(int bits) const {
    return {cuda, bits > 8 ? Precision::kFloat32 : precision, torch_layers};
  }
};

// `name` is "cpu", "cuda", or empty for CUDA if there is a card. The precision
// is the fastest that the device has, unless DSKIT_PRECISION is float32 or
// bfloat16.
absl::StatusOr<Device> OpenDevice(const std::string& name);

// Such as "the CPU, 2 threads, float32".
std::string Describe(Device device);

// Empty for the CPU.
std::optional<int64_t> FreeCardBytes(Device device);

// Whether Torch or the standard library threw this for want of memory.
bool IsOutOfMemory(const std::exception& error);

std::shared_ptr<void> AllocateZeros(Device device, size_t bytes);

// Either side may be on the host. Returns when the host's side is done with.
void CopyBytes(Device device, void* to, const void* from, size_t bytes);

// An array in a device's memory, zeroed at first. Copies share it.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device device, size_t size)
      : device_(device),
        size_(size),
        memory_(AllocateZeros(device, size * sizeof(T))) {}
  Buffer(Device device, const std::vector<T>& values)
      : Buffer(device, values.size()) {
    Upload(values);
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }

  void Upload(std::span<const T> values) {
    DS_CHECK(values.size() <= size_);
    CopyBytes(device_, data(), values.data(), values.size_bytes());
  }

  std::vector<T> Download() const {
    std::vector<T> values(size_);
    CopyBytes(device_, values.data(), data(), size_ * sizeof(T));
    return values;
  }

 private:
  Device device_;
  size_t size_ = 0;
  std::shared_ptr<void> memory_;
};

// Lets a device read the host's arrays, one after another.
template <typename T>
class Staged {
 public:
  explicit Staged(Device device) : device_(device) {}

  // Valid until the next call, while `values` live.
  const T* Of(std::span<const T> values) {
    if (!device_.cuda) return values.data();
    if (buffer_.size() < values.size())
      buffer_ = Buffer<T>(device_, values.size());
    buffer_.Upload(values);
    return buffer_.data();
  }

 private:
  Device device_;
  Buffer<T> buffer_;
};

}  // namespace ds
