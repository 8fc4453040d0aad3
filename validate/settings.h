// Which findings a user wants: dslint.toml, and the flags that override it.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

struct Rule;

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

  bool Enables(const Rule& rule) const;
  bool IgnoresAt(const Rule& rule, const std::string& path) const;
};

// From the nearest dslint.toml at or above `path`; without one, the defaults.
absl::StatusOr<Settings> FindSettings(const std::string& path);

absl::StatusOr<Settings> ReadSettings(const std::string& file);

// The same failure with exit status 2: the data is not at fault.
absl::Status AsCannotRun(const absl::Status& status);

// Whether one of `patterns` names `rule`.
bool Names(const std::vector<std::string>& patterns, const Rule& rule);

// Fails unless `pattern` names some rule, and then suggests the nearest.
absl::Status CheckRulePattern(const std::string& pattern);

}  // namespace ds
