#include "base/flusher.h"

#include <dirent.h>
#include <unistd.h>

#include <chrono>
#include <memory>

namespace ds {
namespace {

// One descriptor serves throughout, as Linux reports a failed write only once.
absl::Status FlushUntil(const std::string& folder, std::future<bool> end) {
  constexpr std::chrono::milliseconds kPause(10);
  const std::unique_ptr<DIR, int (*)(DIR*)> opened(opendir(folder.c_str()),
                                                   closedir);
  if (!opened) return ErrnoError("open", folder);
  for (bool is_last = false; !is_last;) {
    is_last = end.wait_for(kPause) == std::future_status::ready;
    if (is_last && !end.get()) break;
    if (syncfs(dirfd(opened.get())) != 0) return ErrnoError("write", folder);
  }
  return absl::OkStatus();
}

}  // namespace

Flusher::Flusher(const std::string& folder)
    : result_(std::async(std::launch::async, FlushUntil, folder,
                         end_.get_future())) {}

Flusher::~Flusher() {
  if (result_.valid()) end_.set_value(false);
}

absl::Status Flusher::Finish() {
  end_.set_value(true);
  return result_.get();
}

}  // namespace ds
