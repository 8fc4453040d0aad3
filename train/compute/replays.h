// Has a card repeat a piece of work without the host: as CUDA graphs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "train/compute/device.h"
#include "train/cuda/torch_module.h"

namespace ds {

class Replays {
 public:
  // All that the work's launches depend on: shapes and addresses. A greater key
  // should need more memory.
  using Key = std::vector<int64_t>;

  // Unless `enabled`, which needs a card, Run only calls the work.
  explicit Replays(bool enabled) : enabled_(enabled) {}

  // The first time for a key, calls `work`, so that libraries choose their
  // kernels. The second time, records it. From then on `work` is not called, so
  // it must not wait for the card, and must leave its results in buffers that
  // were there before. All recordings share their temporary memory. If one
  // cannot be made, it says so and does without from then on.
  void Run(const Key& key, const std::function<void()>& work);

  // Within the work: something that the host does at this point on every run.
  // Some launch must come before it and some after.
  void Aside(std::function<void()> task);

  // Starts afresh, for when what the work uses has moved.
  void Forget();

  bool HasRecordings() const { return !recordings_.empty(); }

 private:
  struct Stretch {
    std::unique_ptr<CudaGraph> graph;
    std::function<void()> then;
  };
  using Recording = std::vector<Stretch>;

  bool Record(const Key& key, const std::function<void()>& work);
  void BeginStretch();
  void EndStretch();
  void DropRecordings();

  bool enabled_;
  std::set<Key> seen_;
  std::map<Key, Recording> recordings_;
  Recording* under_way_ = nullptr;
  std::unique_ptr<CudaGraph> open_;  // Being recorded.
};

}  // namespace ds
