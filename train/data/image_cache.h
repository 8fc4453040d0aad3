// Training images, decoded once where they fit a budget.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "train/data/render.h"

namespace ds {

// Nothing is ever evicted: every image is as likely to come next, so the first
// to arrive are as good as any. Thread-safe.
class ImageCache {
 public:
  // Both must outlive the cache.
  ImageCache(const Experiment& experiment, const Dataset& dataset,
             int64_t budget_bytes);

  // The same pixels, whether or not they were kept. Null for an image that
  // cannot be read, which is named once; too many of those are an error.
  absl::StatusOr<std::shared_ptr<const Pixels>> Get(int sample);

 private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Pixels> pixels;
    bool unreadable = false;
  };

  const Experiment& experiment_;
  const Dataset& dataset_;
  std::vector<Entry> entries_;
  std::atomic<int64_t> bytes_left_;
  std::atomic<int64_t> unreadable_ = 0;
};

}  // namespace ds
