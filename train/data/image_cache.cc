#include "train/data/image_cache.h"

#include "base/text.h"
#include "train/data/augment.h"
#include "train/ranks/voice.h"

namespace ds {
namespace {

// A run goes on without one image, and without one in this many.
constexpr int64_t kImagesPerUnreadable = 100;

}  // namespace

Resolution KeptResolution(const Experiment& experiment, Size image) {
  const Size useful = UsefulSize(experiment, image);
  // Shrinking by less is not worth its time.
  if (3 * useful.Area() > 2 * image.Area()) return {image, image};
  return {useful, {(useful.width + 1) / 2, (useful.height + 1) / 2}};
}

ImageCache::ImageCache(const Experiment& experiment, const Dataset& dataset,
                       Device device, const CacheBudget& budget)
    : experiment_(experiment),
      dataset_(dataset),
      budget_(budget),
      homes_(device, budget.device_bytes),
      entries_(dataset.samples.size()) {}

absl::StatusOr<std::shared_ptr<Pixels>> ImageCache::Get(int sample) {
  Entry& entry = entries_[sample];
  const std::lock_guard lock(entry.mutex);
  std::shared_ptr<Pixels> pixels = entry.pixels.lock();
  if (pixels || entry.unreadable) return pixels;

  const Sample& source = dataset_.samples[sample];
  const absl::StatusOr<std::shared_ptr<Pixels>> loaded = Pixels::Load(
      source, experiment_.input, KeptResolution(experiment_, *source.size()));
  if (!loaded.ok()) {
    entry.unreadable = true;
    RETURN_IF_ERROR(CountUnreadable(source, loaded.status()));
    return pixels;
  }
  entry.pixels = pixels = *loaded;
  if (FindRoom(*pixels)) entry.kept = pixels;
  return pixels;
}

bool ImageCache::FindRoom(Pixels& pixels) {
  const int64_t bytes = pixels.byte_count();
  const int64_t offset = device_bytes_.fetch_add(bytes);
  if (offset + bytes <= budget_.device_bytes) {
    pixels.SetHome(homes_.data() + offset);
    return true;
  }
  return host_bytes_.fetch_add(bytes) + bytes <= budget_.host_bytes;
}

absl::Status ImageCache::CountUnreadable(const Sample& sample,
                                         const absl::Status& why) {
  const int64_t count = ++unreadable_;
  if (count >
      std::max<int64_t>(1, std::ssize(entries_) / kImagesPerUnreadable)) {
    return WithHint(
        BadInput(LocationOf(why),
                 "{}; that makes {}, too many to train without", MessageOf(why),
                 Counted(count, "unreadable image")),
        "dslint --deep names them all; once they are mended, the same command "
        "goes on");
  }
  Warn("Training without {}: {}", sample.name, Describe(why));
  return absl::OkStatus();
}

void ImageCache::Remember(const std::vector<int>& samples) {
  RecentStep& step = recent_.emplace_back();
  for (const int sample : samples) {
    if (entries_[sample].kept) continue;
    step.images.push_back(entries_[sample].pixels.lock());
    step.bytes += step.images.back()->byte_count();
  }
  recent_bytes_ += step.bytes;
  while (std::ssize(recent_) > budget_.recent_steps ||
         recent_bytes_ > budget_.recent_bytes) {
    recent_bytes_ -= recent_.front().bytes;
    recent_.pop_front();
  }
}

}  // namespace ds
