// Which findings a user wants: dslint.toml, and the flags that override it.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

// Rules are named by their name, their group or a glob such as "box-*".
struct Settings {
  struct PathIgnore {
    std::string pattern;  // A glob below `folder`; a folder covers its content.
    std::vector<std::string> rules;
  };

  std::string folder;               // Absolute; that of dslint.toml.
  std::vector<std::string> select;  // Empty for all rules.
  std::vector<std::string> ignore;
  std::vector<PathIgnore> path_ignores;
  std::string baseline;             // A file of accepted findings, or empty.
  std::vector<std::string> mounts;  // "HOST=CONTAINER".
  bool strict = false;
  bool deep = false;
};

// From the nearest dslint.toml at or above `path`; without one, the defaults.
absl::StatusOr<Settings> FindSettings(const std::string& path);

absl::StatusOr<Settings> ReadSettings(const std::string& file);

}  // namespace ds
