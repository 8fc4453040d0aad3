// The files that records were made from, and whether they have changed since.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

namespace records {
class Sources;
}

// A file as it was when it was read.
struct FileStamp {
  int64_t size = -1;  // Negative if it has not been read.
  int64_t modified_ns = 0;
  uint64_t hash = 0;
};

absl::StatusOr<std::string> ReadAndStamp(const std::string& path,
                                         FileStamp& stamp);

// Lists the images, labels and index files of `dataset`, and `others`, for a
// manifest in `folder`. `images` has a stamp for each sample: those not read
// were not converted. Shards are no sources.
absl::Status DescribeSources(const Dataset& dataset,
                             const std::vector<FileStamp>& images,
                             const std::vector<std::string>& others,
                             const std::string& folder,
                             records::Sources& sources);

struct SourceChanges {
  std::vector<std::string> changed;
  std::vector<std::string> removed;
  // Folders that have gained images, or labels for their images, and how many.
  std::vector<std::pair<std::string, int64_t>> grown;
  std::string command;  // What converts again; may be empty.
};

// Hashes only the files whose time has changed and whose size has not. Records
// may outlive their sources, so a file counts as removed only if one of its
// kind is left beside it, and a Git LFS pointer counts as unchanged. A manifest
// that describes none of `shards` was left by earlier records, and is ignored.
absl::StatusOr<SourceChanges> FindSourceChanges(
    const std::string& manifest, const std::vector<std::string>& shards);

}  // namespace ds
