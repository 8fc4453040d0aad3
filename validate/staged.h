// A git repository as its next commit would leave it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/folders.h"
#include "base/status.h"

namespace ds {

struct StagedChange {
  std::string path;  // From the working directory.
  bool deleted = false;
};

// What is staged at or below the working directory. Fails outside a repository.
absl::StatusOr<std::vector<StagedChange>> StagedChanges();

// Every file in the index there, as if it had just been added.
absl::StatusOr<std::vector<StagedChange>> TrackedFiles();

// Shows files as they are in git's index, and hides those that were never
// added. Files that git ignores, such as DVC's, show as they are on the disk.
struct StagedFiles {
  std::unique_ptr<FileView> view;
  std::vector<std::string> hidden;
};
absl::StatusOr<StagedFiles> OpenStagedFiles();

}  // namespace ds
