// Listing and walking folders, as they are on the disk or in another view.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/string_map.h"

namespace ds {

struct FolderEntry {
  std::string name;
  bool is_folder = false;  // Also for a link to one. A broken link is a file.
  bool is_link = false;
};

// The two calls through which datasets are listed and labels are read. This
// class shows the disk; a subclass may show something else, such as what is
// staged in git. Both calls must be thread-safe.
class FileView {
 public:
  static constexpr int64_t kWholeFile = std::numeric_limits<int64_t>::max();

  virtual ~FileView() = default;

  // In any order, without "." and "..". `folder` may be empty, for the working
  // directory.
  virtual absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) const;

  // The first `max_bytes` of a file, undecoded.
  virtual absl::StatusOr<std::string> Read(const std::string& path,
                                           int64_t max_bytes) const;
};

const FileView& Disk();

// Answers questions about paths from listings, each of which it fetches once:
// a list of 100,000 images is checked without a system call for each. Only
// view() is thread-safe.
class Folders {
 public:
  explicit Folders(const FileView& view = Disk()) : view_(view) {}

  const FileView& view() const { return view_; }

  // Sorted by name, and valid as long as this object.
  const absl::StatusOr<std::vector<FolderEntry>>& List(std::string_view folder);

  bool IsFolder(std::string_view path) { return List(path).ok(); }
  bool IsFile(std::string_view path);
  // Whether its folder lists it, as a file or a folder.
  bool Has(std::string_view path);

  // The files in `folder` itself that Walk would give.
  std::vector<std::string> FilesIn(std::string_view folder);

  // The files below `folder`, each joined to it: a folder's own files by name,
  // then its folders by name. Follows links, except those that would loop.
  // Leaves out what is hidden (which covers our drafts), what file managers
  // and trainers leave behind, Python environments, and results: the `runs`
  // in `folder`, and any folder with the files of a training run.
  absl::StatusOr<std::vector<std::string>> Walk(std::string_view folder);

 private:
  const FileView& view_;
  StringMap<std::unique_ptr<absl::StatusOr<std::vector<FolderEntry>>>> lists_;
};

}  // namespace ds
