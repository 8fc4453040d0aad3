#include "formats/records/held_shards.h"

#include <sys/resource.h>

#include <map>
#include <mutex>
#include <shared_mutex>

namespace ds {
namespace {

std::shared_mutex held_mutex;
std::map<std::string, std::shared_ptr<const InputFile>> held;

size_t RaiseLimitOnOpenFiles() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised = {limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? limit.rlim_max
                                                : limit.rlim_cur;
}

}  // namespace

void HoldShardsOpen(const Dataset& dataset) {
  const size_t most = RaiseLimitOnOpenFiles() / 2;
  const std::lock_guard lock(held_mutex);
  for (const Sample& sample : dataset.samples) {
    const ImageSource& image = sample.image;
    if (image.length == ImageSource::kWholeFile || held.size() >= most ||
        held.contains(image.path))
      continue;
    // One that cannot be opened is named when its images are wanted.
    if (absl::StatusOr<InputFile> file = InputFile::Open(image.path); file.ok())
      held[image.path] = std::make_shared<InputFile>(*std::move(file));
  }
}

absl::StatusOr<std::shared_ptr<const InputFile>> OpenShard(
    const std::string& path) {
  if (const std::shared_lock lock(held_mutex); held.contains(path))
    return held.at(path);
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  return std::make_shared<const InputFile>(std::move(file));
}

}  // namespace ds
