#include "train/compute/replays.h"

#include <utility>

#include "base/console.h"
#include "train/cuda/runtime.h"

namespace ds {

void Replays::Run(const Key& key, const std::function<void()>& work) {
  if (!enabled_) return work();
  if (seen_.insert(key).second) {
    // The work needs the recordings' memory, and may move buffers as it grows.
    DropRecordings();
    return work();
  }
  if (!recordings_.contains(key) && !Record(key, work)) return work();
  for (const auto& [graph, then] : recordings_.at(key)) {
    graph->Replay();
    if (then) then();
  }
}

void Replays::Aside(std::function<void()> task) {
  if (under_way_ == nullptr) return task();
  EndStretch();
  under_way_->back().then = std::move(task);
  BeginStretch();
}

void Replays::Forget() {
  seen_.clear();
  if (enabled_) DropRecordings();
}

bool Replays::Record(const Key& key, const std::function<void()>& work) {
  // Small work fits into the blocks of large work, but not the reverse.
  if (recordings_.empty() || key > recordings_.rbegin()->first)
    DropRecordings();
  under_way_ = &recordings_[key];
  try {
    BeginStretch();
    work();
    EndStretch();
  } catch (const std::exception& error) {
    Notice("Going on without CUDA graphs, and so slower: {}",
           MessageOf(StatusOf(error)));
    enabled_ = false;
  }
  if (open_) {
    try {
      EndStretch();
    } catch (const std::exception&) {  // NOLINT: the first error was the cause.
    }
  }
  under_way_ = nullptr;
  if (!enabled_) DropRecordings();
  return enabled_;
}

void Replays::BeginStretch() {
  // The largest is the first to be recorded, so any earlier graph will do.
  const Recording& largest = recordings_.rbegin()->second;
  if constexpr (kHasCudaKernels)
    open_ = CudaBeginGraph(largest.empty() ? nullptr : largest[0].graph.get());
}

void Replays::EndStretch() {
  under_way_->push_back({std::move(open_)});
  if constexpr (kHasCudaKernels) CudaEndGraph(*under_way_->back().graph);
}

void Replays::DropRecordings() {
  if constexpr (kHasCudaKernels) {
    CudaFinish();
    recordings_.clear();
    CudaReleaseCache();
  }
}

}  // namespace ds
