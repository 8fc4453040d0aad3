// base/parallel.h for ThreadSanitizer, which cannot see how the system's oneTBB
// hands work from thread to thread and would call all of that a race.
#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "base/parallel.h"

namespace ds {
namespace {

std::atomic<int> thread_count = 4;

}  // namespace

void SetThreadCount(int count) { thread_count = count; }

int ThreadCount() { return thread_count; }

void ParallelFor(size_t count, const std::function<void(size_t)>& body) {
  // A fixed share each: a common counter would order the calls.
  const size_t threads = std::min<size_t>(count, ThreadCount());
  std::vector<std::future<void>> shares;
  shares.reserve(threads);
  for (size_t first = 0; first < threads; ++first) {
    shares.push_back(std::async(std::launch::async, [=, &body] {
      for (size_t index = first; index < count; index += threads) body(index);
    }));
  }
  for (std::future<void>& share : shares) share.get();
}

void RunIsolated(const std::function<void()>& body) { body(); }

absl::Status TryParallelFor(size_t count,
                            const std::function<absl::Status(size_t)>& body) {
  std::vector<absl::Status> results(count);
  ParallelFor(count, [&](size_t index) { results[index] = body(index); });
  for (const absl::Status& result : results) RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

// Steps run while later ones are prepared, as they do in the programs.
absl::Status TryInOrder(
    size_t count,
    const std::function<absl::StatusOr<OrderedStep>(size_t)>& prepare) {
  std::vector<std::future<absl::StatusOr<OrderedStep>>> prepared;
  for (size_t index = 0; index < count; ++index) {
    while (prepared.size() < std::min<size_t>(count, index + ThreadCount())) {
      prepared.push_back(
          std::async(std::launch::async, std::cref(prepare), prepared.size()));
    }
    ASSIGN_OR_RETURN(const OrderedStep step, prepared[index].get());
    RETURN_IF_ERROR(step());
  }
  return absl::OkStatus();
}

}  // namespace ds
