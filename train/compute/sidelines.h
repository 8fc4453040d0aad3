// Work that a card does beside its compute stream, where either alone would
// leave much of the card idle. Graphs record it too. The CPU does it at once.
#pragma once

#include <array>
#include <functional>

#include "train/compute/device.h"
#include "train/cuda/runtime.h"

namespace ds {

// For one thread. Its end joins them too, as when work has thrown.
class Sidelines {
 public:
  explicit Sidelines(Device device) : cuda_(device.cuda) {}
  Sidelines(const Sidelines&) = delete;
  Sidelines& operator=(const Sidelines&) = delete;
  ~Sidelines();

  // What `work` queues follows all that is on the compute stream now. `work`
  // is kept until that stream has waited for it, and so is what it holds.
  void Start(std::function<void()> work);

  // The compute stream waits for all that has been started.
  void Join();

 private:
  void Join(int line);

  bool cuda_;
  std::array<std::function<void()>, kCudaSidelines> under_way_;
  int next_ = 0;
};

}  // namespace ds
