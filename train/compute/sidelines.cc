#include "train/compute/sidelines.h"

#include <exception>
#include <utility>

namespace ds {

Sidelines::~Sidelines() {
  try {
    Join();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // What made the card or the recording fail is on its way already.
  }
}

void Sidelines::Start(std::function<void()> work) {
  if constexpr (kHasCudaKernels) {
    if (cuda_) {
      const int line = std::exchange(next_, (next_ + 1) % kCudaSidelines);
      Join(line);
      under_way_[line] = std::move(work);
      return CudaOnSideline(line, under_way_[line]);
    }
  }
  work();
}

void Sidelines::Join() {
  for (int line = 0; line < kCudaSidelines; ++line) Join(line);
}

void Sidelines::Join(int line) {
  const std::function<void()> ended = std::exchange(under_way_[line], {});
  if constexpr (kHasCudaKernels) {
    if (ended) CudaJoinSideline(line);
  }
}

}  // namespace ds
