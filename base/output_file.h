// Writing files so that they appear whole or not at all.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ds {

// A file being written, unbuffered.
class OutputFile {
 public:
  // Creates `path`, or empties it.
  static absl::StatusOr<OutputFile> Create(std::string path);

  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&& other) noexcept;
  ~OutputFile();

  const std::string& path() const { return path_; }
  int64_t size() const { return size_; }
  int descriptor() const { return descriptor_; }

  absl::Status Append(std::string_view bytes);

  // Waits until the bytes are on the disk.
  absl::Status Sync();

  // Network drives report a full disk only here.
  absl::Status Close();

 private:
  OutputFile() = default;

  std::string path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

// Creates a folder and its parents; fine if it exists.
absl::Status MakeFolders(const std::string& path);

// A plain write, for files in a folder that is not yet published.
absl::Status WriteFile(const std::string& path, std::string_view bytes);

// After a crash or a failure, `path` holds its old bytes or all the new ones.
// An existing file's permissions are kept.
absl::Status ReplaceFile(const std::string& path, std::string_view bytes);

}  // namespace ds
