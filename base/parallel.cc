#include "base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <mutex>
#include <optional>

namespace ds {

void SetThreadCount(int count) {
  static std::optional<tbb::global_control> limit;
  limit.emplace(tbb::global_control::max_allowed_parallelism, count);
}

int ThreadCount() {
  return tbb::global_control::active_value(
      tbb::global_control::max_allowed_parallelism);
}

void ParallelFor(size_t count, const std::function<void(size_t)>& body) {
  tbb::parallel_for(size_t{0}, count, body);
}

void RunIsolated(const std::function<void()>& body) {
  tbb::this_task_arena::isolate(body);
}

absl::Status TryParallelFor(size_t count,
                            const std::function<absl::Status(size_t)>& body) {
  std::mutex mutex;
  std::atomic<size_t> failed_index = count;
  absl::Status failure;
  ParallelFor(count, [&](size_t index) {
    if (index > failed_index) return;
    absl::Status status = body(index);
    if (status.ok()) return;
    const std::lock_guard lock(mutex);
    if (index > failed_index) return;
    failed_index = index;
    failure = std::move(status);
  });
  return failure;
}

absl::Status TryInOrder(
    size_t count,
    const std::function<absl::StatusOr<OrderedStep>(size_t)>& prepare) {
  using Prepared = absl::StatusOr<OrderedStep>;
  size_t next = 0;
  std::atomic<bool> failed = false;
  absl::Status failure;
  const auto take = [&](tbb::flow_control& flow) {
    if (next == count || failed) flow.stop();
    return next++;
  };
  const auto finish = [&](const Prepared& step) {
    if (failed) return;
    failure = step.ok() ? (*step)() : step.status();
    failed = !failure.ok();
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(
      4 * ThreadCount(),
      tbb::make_filter<void, size_t>(serial_in_order, take) &
          tbb::make_filter<size_t, Prepared>(parallel, prepare) &
          tbb::make_filter<Prepared, void>(serial_in_order, finish));
  return failure;
}

}  // namespace ds
