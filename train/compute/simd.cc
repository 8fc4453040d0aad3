#include "train/compute/simd.h"

#include <atomic>
#include <exception>
#include <vector>

#include "base/parallel.h"

namespace ds {

// Each thread starts on its own stretch of the indices, and helps the others
// only then. So from layer to layer it mostly keeps the same images, which are
// in its own cache: a tenth faster than OpenMP's dynamic schedule.
void ShareOut(int64_t count, const std::function<void(int64_t)>& body) {
  if (count <= 1) {
    if (count == 1) body(0);
    return;
  }
  struct alignas(64) Stretch {
    std::atomic<int64_t> next;
    int64_t end;
    std::exception_ptr failure;  // Of the thread that starts here.
  };
  const int threads = ThreadCount();
  std::vector<Stretch> stretches(threads);
  for (int k = 0; k < threads; ++k) {
    stretches[k].next = count * k / threads;
    stretches[k].end = count * (k + 1) / threads;
  }
#pragma omp parallel for schedule(static, 1)
  for (int own = 0; own < threads; ++own) {
    try {
      for (int k = 0; k < threads; ++k) {
        Stretch& stretch = stretches[(own + k) % threads];
        while (stretch.next < stretch.end) {
          const int64_t index = stretch.next++;
          if (index < stretch.end) body(index);
        }
      }
    } catch (...) {  // OpenMP would end the process.
      stretches[own].failure = std::current_exception();
    }
  }
  for (const Stretch& stretch : stretches) {
    if (stretch.failure) std::rethrow_exception(stretch.failure);
  }
}

}  // namespace ds
