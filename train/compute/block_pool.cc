#include "train/compute/block_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

namespace ds {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kGrowth = 2 << 20;

// Far from the heap, the libraries and other pools, so that a pool can grow in
// one piece. It is a hint: anywhere else works too.
void* QuietAddress() {
  static std::atomic<uintptr_t> terabytes = 32;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(terabytes++ << 40);
}

size_t RoundedUp(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

void* BlockPool::Take(size_t bytes) {
  // A line more keeps arrays of round sizes off each other's cache sets.
  bytes = RoundedUp(bytes, kAlignment) + kAlignment;
  const std::lock_guard lock(mutex_);
  for (;; Grow(bytes)) {
    const auto gap = std::ranges::find_if(
        gaps_, [&](const auto& it) { return it.second >= bytes; });
    if (gap == gaps_.end()) continue;
    const auto [start, size] = *gap;
    gaps_.erase(gap);
    if (size > bytes) gaps_[start + bytes] = size - bytes;
    taken_[start] = bytes;
    return start;
  }
}

bool BlockPool::Give(void* block) {
  const std::lock_guard lock(mutex_);
  const auto entry = taken_.extract(block);
  if (entry) AddGap(static_cast<char*>(block), entry.mapped());
  return !entry.empty();
}

void BlockPool::Grow(size_t bytes) {
  if (const auto last = gaps_.rbegin();
      last != gaps_.rend() && last->first + last->second == end_)
    bytes -= last->second;
  bytes = RoundedUp(bytes, kGrowth);
  void* const start =
      mmap(end_ ? end_ : QuietAddress(), bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  AddGap(static_cast<char*>(start), bytes);
  end_ = static_cast<char*>(start) + bytes;
  mapped_bytes_ += bytes;
}

void BlockPool::AddGap(char* start, size_t bytes) {
  if (const auto after = gaps_.extract(start + bytes)) bytes += after.mapped();
  const auto gap = gaps_.emplace(start, bytes).first;
  if (gap == gaps_.begin()) return;
  auto& [before, size] = *std::prev(gap);
  if (before + size != start) return;
  size += bytes;
  gaps_.erase(gap);
}

}  // namespace ds
