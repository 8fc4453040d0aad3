// Training images, decoded once where they fit a budget.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "train/compute/device.h"
#include "train/data/pixels.h"

namespace ds {

// As finely as augmentation has use for.
Resolution KeptResolution(const Experiment& experiment, Size image);

struct CacheBudget {
  int64_t device_bytes = 0;  // For good; filled first.
  int64_t host_bytes = 0;    // For good.
  // For what mosaics are about to show again.
  int64_t recent_bytes = 0;
  int recent_steps = 0;
};

// What is kept for good is never evicted: every image is as likely to come
// next, so the first to arrive are as good as any.
class ImageCache {
 public:
  // `experiment` and `dataset` must outlive the cache, and the cache its
  // pixels.
  ImageCache(const Experiment& experiment, const Dataset& dataset,
             Device device, const CacheBudget& budget);

  // The same pixels, whether or not they were kept. Null for an image that
  // cannot be read, which is named once; too many of those are an error.
  // Thread-safe, and makes no call to the device.
  absl::StatusOr<std::shared_ptr<Pixels>> Get(int sample);

  // Holds on to the samples that a step has shown, which must still be in use,
  // and lets go of the oldest. Not while Get runs.
  void Remember(const std::vector<int>& samples);

 private:
  struct Entry {
    std::mutex mutex;
    std::weak_ptr<Pixels> pixels;
    std::shared_ptr<Pixels> kept;
    bool unreadable = false;
  };

  struct RecentStep {
    std::vector<std::shared_ptr<Pixels>> images;
    int64_t bytes = 0;
  };

  bool FindRoom(Pixels& pixels);
  absl::Status CountUnreadable(const Sample& sample, const absl::Status& why);

  const Experiment& experiment_;
  const Dataset& dataset_;
  const CacheBudget budget_;
  const Buffer<uint8_t> homes_;
  std::vector<Entry> entries_;
  std::atomic<int64_t> device_bytes_ = 0;
  std::atomic<int64_t> host_bytes_ = 0;
  std::atomic<int64_t> unreadable_ = 0;
  std::deque<RecentStep> recent_;
  int64_t recent_bytes_ = 0;
};

}  // namespace ds
