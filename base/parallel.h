// Work on all cores, or on as many as --threads allows.
#pragma once

#include <cstddef>
#include <functional>

#include "base/status.h"

namespace ds {

void SetThreadCount(int count);
int ThreadCount();

// Calls `body` for each index below `count`, in no fixed order.
void ParallelFor(size_t count, const std::function<void(size_t)>& body);

// Calls `body` so that, while its thread waits for a loop that `body` starts,
// it runs no part of an outer loop. Needed around loops under a lock.
void RunIsolated(const std::function<void()>& body);

// As ParallelFor, but gives up after a failure. Of the failures it returns the
// one with the lowest index, whatever the threads did.
absl::Status TryParallelFor(size_t count,
                            const std::function<absl::Status(size_t)>& body);

using OrderedStep = std::function<absl::Status()>;

// Calls `prepare` for each index on all cores, and runs the steps that it
// returns one at a time, in order. Only a few steps for each core wait at once.
// Stops at the first failure in that order.
absl::Status TryInOrder(
    size_t count,
    const std::function<absl::StatusOr<OrderedStep>(size_t)>& prepare);

}  // namespace ds
