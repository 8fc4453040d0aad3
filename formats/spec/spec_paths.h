// Where the paths in a spec lead on this machine.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ds {

struct Mount {
  std::string host;
  std::string container;
};

// Those of `flags`, each "HOST=CONTAINER", then those of ~/.tao_mounts.json or
// its forerunner ~/.tlt_mounts.json.
absl::StatusOr<std::vector<Mount>> ReadMounts(
    const std::vector<std::string>& flags);

class SpecPaths {
 public:
  SpecPaths(std::string_view spec_path, std::vector<Mount> mounts);

  const std::string& folder() const { return folder_; }

  // What `written` may stand for, likeliest first: its place under each mount
  // that covers it, the deepest mount first; below the spec's folder; as it is.
  std::vector<std::string> Candidates(std::string_view written) const;

  // The first candidate that exists.
  std::optional<std::string> FindFile(std::string_view written) const;
  std::optional<std::string> FindFolder(std::string_view written) const;

  // The first candidate that matches a file, as a pattern. Only the written
  // part of it has wildcards.
  std::optional<std::string> FindPattern(std::string_view written) const;

 private:
  std::vector<std::string> Candidates(std::string_view written,
                                      bool as_pattern) const;

  std::string folder_;
  std::vector<Mount> mounts_;
};

// A pattern that matches `path` and nothing else.
std::string LiteralPattern(std::string_view path);

}  // namespace ds
