#include "train/data/image_cache.h"

#include "base/console.h"
#include "base/text.h"
#include "train/data/augment.h"

namespace ds {
namespace {

// A run goes on without one image, and without one in this many.
constexpr int64_t kImagesPerUnreadable = 100;

}  // namespace

ImageCache::ImageCache(const Experiment& experiment, const Dataset& dataset,
                       int64_t budget_bytes)
    : experiment_(experiment),
      dataset_(dataset),
      entries_(dataset.samples.size()),
      bytes_left_(budget_bytes) {}

absl::StatusOr<std::shared_ptr<const Pixels>> ImageCache::Get(int sample) {
  Entry& entry = entries_[sample];
  const std::lock_guard lock(entry.mutex);
  if (entry.pixels || entry.unreadable) return entry.pixels;

  const Sample& source = dataset_.samples[sample];
  absl::StatusOr<Pixels> loaded = Pixels::Load(
      source, experiment_.input, UsefulSize(experiment_, *source.size()));
  if (loaded.ok()) {
    auto pixels = std::make_shared<const Pixels>(*std::move(loaded));
    const int64_t bytes = pixels->byte_count();
    if (bytes_left_.fetch_sub(bytes) >= bytes) entry.pixels = pixels;
    return pixels;
  }
  entry.unreadable = true;
  const int64_t count = ++unreadable_;
  if (count >
      std::max<int64_t>(1, std::ssize(entries_) / kImagesPerUnreadable)) {
    return WithHint(BadInput(LocationOf(loaded.status()),
                             "{}; that makes {}, too many to train without",
                             MessageOf(loaded.status()),
                             Counted(count, "unreadable image")),
                    "dslint --deep names them all; once they are mended, the "
                    "same command goes on");
  }
  Notice("Training without {}: {}", source.name, Describe(loaded.status()));
  return entry.pixels;
}

}  // namespace ds
