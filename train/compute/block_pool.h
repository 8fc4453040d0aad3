// Memory for the large arrays that every step takes and gives back. In malloc's
// heap, small blocks settle between them, and a run ends up holding twice what
// it uses. Here each step finds the same gaps, and no page is faulted in twice.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>

namespace ds {

// Thread-safe. It never returns memory to the system.
class BlockPool {
 public:
  // Aligned to 64 bytes. Throws std::bad_alloc.
  void* Take(size_t bytes);

  // False if the block is not one of this pool's.
  bool Give(void* block);

  size_t mapped_bytes() const { return mapped_bytes_; }

 private:
  void Grow(size_t bytes);
  void AddGap(char* start, size_t bytes);

  std::mutex mutex_;
  std::map<char*, size_t> gaps_;
  std::map<void*, size_t> taken_;
  char* end_ = nullptr;
  size_t mapped_bytes_ = 0;
};

}  // namespace ds
