#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/paths.h"

namespace ds {
namespace {

absl::Status WriteAndRename(const std::string& draft, const std::string& path,
                            std::string_view bytes) {
  ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(draft));
  if (struct stat old; stat(path.c_str(), &old) == 0) {
    fchmod(file.descriptor(), old.st_mode);
  }
  RETURN_IF_ERROR(file.Append(bytes));
  RETURN_IF_ERROR(file.Sync());
  RETURN_IF_ERROR(file.Close());
  if (std::rename(draft.c_str(), path.c_str()) != 0) {
    return ErrnoError("replace", path);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OutputFile> OutputFile::Create(std::string path) {
  OutputFile file;
  file.descriptor_ =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file.descriptor_ < 0) return ErrnoError("create", path);
  file.path_ = std::move(path);
  return file;
}

OutputFile::OutputFile(OutputFile&& other) noexcept {
  *this = std::move(other);
}

OutputFile& OutputFile::operator=(OutputFile&& other) noexcept {
  path_.swap(other.path_);
  std::swap(descriptor_, other.descriptor_);
  size_ = other.size_;
  return *this;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status OutputFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) return ErrnoError("write", path_);
    size_ += count;
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::Sync() {
  if (fdatasync(descriptor_) != 0) return ErrnoError("write", path_);
  return absl::OkStatus();
}

absl::Status OutputFile::Close() {
  if (close(std::exchange(descriptor_, -1)) != 0) {
    return ErrnoError("write", path_);
  }
  return absl::OkStatus();
}

absl::Status MakeFolders(const std::string& path) {
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  if (!error) return absl::OkStatus();
  errno = error.value();
  return ErrnoError("create the folder", path);
}

absl::Status WriteFile(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  RETURN_IF_ERROR(file.Append(bytes));
  return file.Close();
}

absl::Status ReplaceFile(const std::string& path, std::string_view bytes) {
  const std::string draft = JoinPath(
      FolderOf(path), fmt::format(".{}.{}.draft", NameOf(path), getpid()));
  absl::Status status = WriteAndRename(draft, path, bytes);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

}  // namespace ds
