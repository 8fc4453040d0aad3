// Reading files and folders. Passing I/O errors are retried, since datasets
// live on network drives.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

// An open file. Reads are positional, so threads may share one, and it stays
// readable after its name is removed or replaced.
class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(std::string path);

  InputFile(InputFile&& other) noexcept;
  InputFile& operator=(InputFile&& other) noexcept;
  ~InputFile();

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }
  int64_t modified_ns() const { return modified_ns_; }
  int descriptor() const { return descriptor_; }

  // Fills `buffer` from `offset`, or fails if the file ends first.
  absl::Status ReadInto(int64_t offset, std::span<char> buffer) const;

  // Up to `length` bytes from `offset`: fewer where the file ends.
  absl::StatusOr<std::string> Read(int64_t offset, int64_t length) const;

 private:
  InputFile() = default;

  std::string path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
  int64_t modified_ns_ = 0;
};

absl::StatusOr<std::string> ReadFile(const std::string& path);

// These follow symbolic links.
bool IsFile(const std::string& path);
bool IsFolder(const std::string& path);

// Absolute, and with links resolved as far as the path exists.
std::string RealPath(const std::string& path);

// The paths that match a shell pattern, sorted.
std::vector<std::string> Glob(const std::string& pattern);

}  // namespace ds
