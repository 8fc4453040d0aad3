// Pinned memory from which one batch after another leaves for a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "train/compute/device.h"

namespace ds {

class Outbox {
 public:
  Outbox(Device device, Stream stream)
      : device_(device), stream_(stream), sent_(device) {}
  Outbox(const Outbox&) = delete;
  ~Outbox();

  // Waits until all that was sent has left, and makes room for `bytes`.
  uint8_t* Open(size_t bytes);

  // Queues the copy of a part of it.
  void Send(void* to, const void* from, size_t bytes);

  // After the last Send. The compute stream's further work sees what was sent.
  void Close();

  // The seconds that Open has waited since the last call.
  double TakeWait() { return std::exchange(waited_s_, 0); }

 private:
  const Device device_;
  const Stream stream_;
  const Event sent_;
  PinnedBuffer<uint8_t> memory_;
  double waited_s_ = 0;
};

}  // namespace ds
