// A cap on this process's memory, for tests of oversized input.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace ds {

// While it lives, the process can map only so many megabytes more.
class MemoryCap {
 public:
  explicit MemoryCap(rlim_t megabytes) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &usual_);
    const rlimit capped = {
        std::min(pages * getpagesize() + (megabytes << 20), usual_.rlim_cur),
        usual_.rlim_max};
    setrlimit(RLIMIT_AS, &capped);
  }
  MemoryCap(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &usual_); }

 private:
  rlimit usual_ = {};
};

}  // namespace ds
