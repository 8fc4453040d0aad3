// Turning the fixes of findings into changed files.
//
// Every byte that no edit touches is kept, the encoding and its mark included.
// A file is replaced atomically, and never through a link, nor if it is
// read-only or has changed since it was checked. No file is deleted.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "validate/finding.h"

namespace ds {

struct FixPolicy {
  bool unsafe = false;
  // What the user named. Links above these are the user's way to the data.
  std::vector<std::string> roots;
  std::chrono::system_clock::time_point checked_at;
};

// The fixes of one pass or several, as changes to what is on the disk.
struct FixPlan {
  struct File {
    std::vector<TextEdit> edits;  // Ascending.
    std::string backup;  // Where its copy goes; empty if it needs none.
  };

  std::map<std::string, File> files;  // By absolute path, without links.
  std::vector<Rename> renames;
  std::set<std::string> empty_files;           // Named as `files` are.
  int64_t findings = 0;                        // How many it mends.
  std::map<std::string, std::string> refused;  // For a path: why not.
};

// Adds the fixes of `findings`, which were made on the files as `plan` leaves
// them, and returns how many. One that overlaps another is left for the next
// pass. Those that rename files wait until no other is left, and end the plan:
// images and shards can be checked only where they lie.
int64_t AddFixes(std::span<const Finding> findings, const FixPolicy& policy,
                 FixPlan& plan);

// Backups are written first. A file in `backed_up` gets no second one, and the
// others are added to it.
absl::Status ApplyFixes(const FixPlan& plan, const FixPolicy& policy,
                        std::set<std::string>& backed_up);

}  // namespace ds
