#include "base/files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <thread>

#include "base/paths.h"

namespace ds {
namespace {

// Repeats a system call that failed in a way that may pass.
template <typename Call>
auto Retry(const Call& call) {
  for (int pause_ms = 10;; pause_ms *= 5) {
    const auto result = TEMP_FAILURE_RETRY(call());
    const bool may_pass = result < 0 && (errno == EIO || errno == ESTALE ||
                                         errno == EAGAIN || errno == ETIMEDOUT);
    if (!may_pass || pause_ms > 250) return result;
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
  }
}

mode_t ModeOf(const std::string& path) {
  struct stat info;
  return Retry([&] { return stat(path.c_str(), &info); }) == 0 ? info.st_mode
                                                               : 0;
}

}  // namespace

absl::StatusOr<InputFile> InputFile::Open(std::string path) {
  InputFile file;
  // Without O_NONBLOCK, a named pipe among the data would hang us.
  file.descriptor_ = Retry(
      [&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); });
  struct stat info;
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &info) != 0) {
    return ErrnoError("open", path);
  }
  if (!S_ISREG(info.st_mode)) {
    return BadInput({path}, "expected a file, found a {}",
                    S_ISDIR(info.st_mode) ? "folder" : "pipe or device");
  }
  file.path_ = std::move(path);
  file.size_ = info.st_size;
  // Nanoseconds run out in the year 2262, and a disk's times do not.
  constexpr int64_t kMaxSeconds = 9'000'000'000;
  file.modified_ns_ =
      std::clamp<int64_t>(info.st_mtim.tv_sec, -kMaxSeconds, kMaxSeconds) *
          1'000'000'000 +
      info.st_mtim.tv_nsec;
  return file;
}

InputFile::InputFile(InputFile&& other) noexcept { *this = std::move(other); }

InputFile& InputFile::operator=(InputFile&& other) noexcept {
  path_.swap(other.path_);
  std::swap(descriptor_, other.descriptor_);
  size_ = other.size_;
  modified_ns_ = other.modified_ns_;
  return *this;
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status InputFile::ReadInto(int64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count = Retry([&] {
      return pread(descriptor_, buffer.data(), buffer.size(), offset);
    });
    if (count < 0) return ErrnoError("read", path_);
    if (count == 0) {
      return BadInput({path_}, "the file ends early, at byte {}", offset);
    }
    offset += count;
    buffer = buffer.subspan(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> InputFile::Read(int64_t offset,
                                            int64_t length) const {
  // Room for simdjson's padding spares it a copy of a huge file.
  constexpr int64_t kPadding = 64;
  length = std::max<int64_t>(0, std::min(length, size_ - offset));
  std::string bytes;
  bytes.reserve(length + kPadding);
  bytes.resize(length);
  RETURN_IF_ERROR(ReadInto(offset, bytes));
  return bytes;
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  return file.Read(0, file.size());
}

bool IsFile(const std::string& path) { return S_ISREG(ModeOf(path)); }

bool IsFolder(const std::string& path) { return S_ISDIR(ModeOf(path)); }

std::string RealPath(const std::string& path) {
  std::array<char, PATH_MAX> real;
  if (realpath(path.empty() ? "." : path.c_str(), real.data()) != nullptr) {
    return real.data();
  }
  const std::string folder(FolderOf(path));
  if (folder == path) return path;
  return NormalPath(JoinPath(RealPath(folder), NameOf(path)));
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t matches{};
  glob(pattern.c_str(), 0, nullptr, &matches);
  std::vector<std::string> paths(matches.gl_pathv,
                                 matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  return paths;
}

}  // namespace ds
