// Brings thousands of new files to the disk while more are being written.
#pragma once

#include <future>
#include <string>

#include "base/status.h"

namespace ds {

// Flushes the whole file system of a folder again and again, on a thread of its
// own. That is far cheaper than flushing each file, but it waits for other
// programs' writes too.
class Flusher {
 public:
  explicit Flusher(const std::string& folder);
  Flusher(const Flusher&) = delete;
  ~Flusher();

  // Returns once all that was written before the call is on the disk. Call it
  // at most once.
  absl::Status Finish();

 private:
  std::promise<bool> end_;  // Whether a last flush is wanted.
  std::future<absl::Status> result_;
};

}  // namespace ds
