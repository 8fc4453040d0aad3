#include "validate/evidence.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/parallel.h"
#include "base/printable.h"
#include "base/text.h"

namespace ds {

struct Evidence::Cache {
  struct Slot {
    std::once_flag made;
    std::shared_ptr<const void> value;
  };

  std::mutex mutex;
  std::map<std::type_index, Slot> shared;
  std::map<std::string, std::string> texts;
};

Evidence::Evidence(Dataset data, RunContext run)
    : dataset(std::move(data)),
      context(std::move(run)),
      cache_(std::make_unique<Cache>()) {}

Evidence::~Evidence() = default;

const void* Evidence::Lookup(std::type_index type, Maker make) const {
  std::unique_lock lock(cache_->mutex);
  Cache::Slot& slot = cache_->shared[type];
  lock.unlock();
  // A thread that waits inside a parallel `make` must not take up another
  // sample's check, which could ask for the same evidence.
  std::call_once(slot.made,
                 [&] { RunIsolated([&] { slot.value = make(*this); }); });
  return slot.value.get();
}

std::string_view Evidence::Text(const std::string& path) const {
  const std::lock_guard lock(cache_->mutex);
  const auto [entry, is_new] = cache_->texts.try_emplace(path);
  if (is_new) entry->second = context.ReadText(path);
  return entry->second;
}

std::string Evidence::ClassOf(const Object& object) const {
  if (object.label == Object::kNoClass && object.ignore) return "DontCare";
  if (static_cast<size_t>(object.label) < dataset.classes.size()) {
    return Shortened(dataset.classes[object.label]);
  }
  return fmt::format("class {}", object.label);
}

std::string RunContext::ReadText(const std::string& path) const {
  absl::StatusOr<std::string> bytes = files->Read(path, FileView::kWholeFile);
  return bytes.ok() ? DecodeText(*std::move(bytes)).value_or("") : "";
}

}  // namespace ds
