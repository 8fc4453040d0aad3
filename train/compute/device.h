// Where a network runs, and memory there.
//
// A card has two queues, the compute stream and the copy stream. Torch's
// operators, ForEach and SumEach all go to the first, from whichever thread,
// and return at once. On the CPU all is done when its call returns, so code
// that is written for a card runs there unchanged. Faults of a card are thrown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "train/compute/numbers.h"

namespace ds {

// What `--on-host` can take away from a card, by the names below.
enum class Work {
  kRender,  // Batches.
  kDecode,  // With NMS.
  kLoss,    // With its targets.
  kLaunch,  // The host launches each kernel of a step, instead of one graph.
};
inline constexpr std::array kWorkNames = {"render", "decode", "loss", "launch"};

struct Device {
  bool cuda = false;
  Precision precision = Precision::kFloat32;
  // On the CPU, runs the layers that CUDA does, and none of train/cpu/.
  bool like_card = false;
  std::array<bool, kWorkNames.size()> on_host = {};  // By Work.

  // The eight bits of bfloat16 would leave a thermal image a few levels.
  Device ForBitDepth(int bits) const {
    Device device = *this;
    if (bits > 8) device.precision = Precision::kFloat32;
    return device;
  }

  bool IsLikeCard() const { return cuda || like_card; }

  Device Host() const { return {.precision = precision}; }

  // Whether the user has moved that work to the host.
  bool IsOnHost(Work work) const { return on_host[std::to_underlying(work)]; }

  // Where that work runs.
  Device For(Work work) const { return IsOnHost(work) ? Host() : *this; }

  // What images are best rendered in. The network takes any precision.
  Precision InputPrecision() const {
    return cuda ? precision : Precision::kFloat32;
  }
};

// For the devices that are opened from now on. `names` are of kWorkNames.
void MoveToHost(const std::vector<std::string>& names);

// `name` is "cpu", "cuda", or empty for CUDA if there is a card. The precision
// is the fastest that the device has, unless DSKIT_PRECISION is float32,
// bfloat16 or float16.
absl::StatusOr<Device> OpenDevice(const std::string& name);

// Whether cuDNN times its kernels on each new shape, to keep the fastest. That
// takes seconds for a network. It does so from the start.
void TuneConvolutions(bool tunes);

// Such as "the CPU, 2 threads, float32".
std::string Describe(Device device);

// Empty for the CPU.
std::optional<int64_t> FreeCardBytes(Device device);

// Whether Torch or the standard library threw this for want of memory.
bool IsOutOfMemory(const std::exception& error);

// The first line of what was thrown, with a way on where there is one.
absl::Status StatusOf(const std::exception& error);

// What `work` returns, or else the status of what it throws.
absl::Status Catching(const std::function<absl::Status()>& work);

// Both wait for the card, so they belong before a loop and not in it. Memory
// must outlive what the copy stream does with it; for the compute stream, only
// pinned memory must.
std::shared_ptr<void> AllocateZeros(Device device, size_t bytes);
std::shared_ptr<void> AllocatePinned(Device device, size_t bytes);

// Either side may be on the host. Follows what is queued on the compute stream,
// and waits for it.
void CopyBytes(Device device, void* to, const void* from, size_t bytes);

enum class Stream { kCompute, kCopy };

// Queues a copy and returns. A side that is on the host should be pinned.
void StartCopy(Device device, Stream stream, void* to, const void* from,
               size_t bytes);

// Queues the zeroing of device memory on the compute stream.
void StartZeroing(Device device, void* to, size_t bytes);

// A place in a stream's queue, which counts as reached until it is first
// marked. Copies share it.
class Event {
 public:
  explicit Event(Device device = {});

  // Moves it to the end of what is queued on `stream` now.
  void Mark(Stream stream) const;

  // What is queued on `stream` from now on waits for the latest mark.
  void HoldUp(Stream stream) const;

  // The calling thread sleeps until the latest mark is reached.
  void Wait() const;

 private:
  std::shared_ptr<void> event_;  // Null on the CPU.
};

// An array in the host's memory that a card copies from and to without the
// host's help. Uninitialised at first. Copies share it.
template <typename T>
class PinnedBuffer {
 public:
  PinnedBuffer() = default;
  PinnedBuffer(Device device, size_t size)
      : size_(size), memory_(AllocatePinned(device, size * sizeof(T))) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }
  std::span<T> span() const { return {data(), size_}; }

 private:
  size_t size_ = 0;
  std::shared_ptr<void> memory_;
};

// `count` elements from a device's memory. Waits for the device.
template <typename T>
std::vector<T> Download(Device device, const T* from, size_t count) {
  std::vector<T> values(count);
  CopyBytes(device, values.data(), from, count * sizeof(T));
  return values;
}

// The same, as floats.
std::vector<float> Download(Device device, Numbers from, size_t count);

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
  std::span<T> span() const { return {data(), size_}; }

  void Upload(std::span<const T> values) {
    DS_CHECK(values.size() <= size_);
    CopyBytes(device_, data(), values.data(), values.size_bytes());
  }

  std::vector<T> Download() const {
    return ds::Download(device_, data(), size_);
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
