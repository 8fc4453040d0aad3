// Keeps two runs from writing to one place.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace ds {

// The kernel holds the lock, so it dies with its process however that ends. The
// file only says who the holder is, and is removed on release.
class Lock {
 public:
  // Does not wait. If another holds the lock at `path`, the error says that
  // `what` is in use, by which process, on which machine, and whether that
  // process is suspended. The folder of `path` must exist.
  static absl::StatusOr<Lock> Acquire(std::string path, std::string_view what);

  Lock(Lock&& other) noexcept;
  Lock& operator=(Lock&& other) noexcept;
  ~Lock();

 private:
  Lock() = default;

  std::string path_;  // Empty unless the lock is held.
  int descriptor_ = -1;
};

}  // namespace ds
