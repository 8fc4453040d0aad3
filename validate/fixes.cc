#include "validate/fixes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <optional>
#include <utility>

#include "base/files.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "validate/edits.h"
#include "validate/evidence.h"

namespace ds {
namespace {

using std::chrono::system_clock;

constexpr std::string_view kBackupFolder = ".dslint-backup";

bool Exists(const std::string& path) {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0;
}

bool ChangedSince(const std::string& path, system_clock::time_point time) {
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return true;
  const system_clock::time_point changed(
      std::chrono::nanoseconds(file->modified_ns()));
  // A time in the future comes from a file server's clock, not from an edit.
  return changed > time && changed <= system_clock::now();
}

std::vector<TextEdit> EditsOf(const Fix& fix) {
  std::vector<TextEdit> edits = fix.plan ? fix.plan() : std::vector<TextEdit>();
  edits.append_range(fix.edits);
  return edits;
}

// Adds one pass of fixes to a plan, each whole or not at all.
class Planner {
 public:
  Planner(const FixPolicy& policy, FixPlan& plan)
      : policy_(policy), plan_(plan) {
    for (const std::string& root : policy.roots) {
      roots_.push_back(AbsolutePath(root));
    }
  }

  // Returns whether it takes the finding's fix.
  bool Consider(const Finding& finding) {
    const Fix& fix = *finding.fix;
    std::vector<TextEdit> edits = EditsOf(fix);
    if (edits.empty() && fix.renames.empty() && fix.empty_files.empty())
      return false;
    if (!IsPossible(fix, edits)) return false;

    for (TextEdit& edit : edits) {
      const std::string path = *EditablePath(edit.path);
      std::string& backup = plan_.files[path].backup;
      if (backup.empty() && (fix.removes_boxes || !fix.safe))
        backup = BackupOf(AbsolutePath(edit.path), finding);
      edits_[path].emplace(std::pair(edit.offset, edit.length),
                           std::move(edit));
    }
    for (const Rename& rename : fix.renames) {
      renamed_.insert({RealPath(rename.from), RealPath(rename.to)});
      plan_.renames.push_back(rename);
    }
    for (const std::string& path : fix.empty_files) {
      plan_.empty_files.insert(RealPath(path));
    }
    return true;
  }

  void Finish() {
    for (auto& [path, edits] : edits_) {
      std::vector<TextEdit> sorted;
      for (auto& [place, edit] : edits) {
        // A fix that overlaps itself is a rule's bug, and must not cost data.
        DS_CHECK(sorted.empty() ||
                 sorted.back().offset + sorted.back().length <= edit.offset);
        sorted.push_back(std::move(edit));
      }
      FixPlan::File& file = plan_.files[path];
      file.edits = ComposeEdits(file.edits, sorted);
    }
  }

 private:
  bool IsPossible(const Fix& fix, const std::vector<TextEdit>& edits) {
    const auto can_edit = [&](const TextEdit& edit) {
      if (FindInvalidUtf8(edit.replacement) != std::string_view::npos) {
        return Refuse(AbsolutePath(edit.path), "the new text is not UTF-8");
      }
      const std::optional<std::string>& path = EditablePath(edit.path);
      return path.has_value() && !Overlaps(*path, edit);
    };
    const auto can_create = [&](const std::string& path) {
      return !renamed_.contains(RealPath(path)) &&
             !plan_.empty_files.contains(RealPath(path)) &&
             MayCreate(AbsolutePath(path));
    };
    const auto can_rename = [&](const Rename& rename) {
      return !renamed_.contains(RealPath(rename.from)) &&
             MayChange(AbsolutePath(rename.from)) && can_create(rename.to);
    };
    return std::ranges::all_of(edits, can_edit) &&
           std::ranges::all_of(fix.renames, can_rename) &&
           std::ranges::all_of(fix.empty_files, can_create);
  }

  // Without links, so that a file that is reached in two ways is edited once.
  // Empty if the file must be left alone.
  const std::optional<std::string>& EditablePath(const std::string& path) {
    const auto [entry, is_new] = editable_.try_emplace(path);
    if (is_new && MayChange(AbsolutePath(path))) entry->second = RealPath(path);
    return entry->second;
  }

  bool Overlaps(const std::string& path, const TextEdit& edit) const {
    const auto file = edits_.find(path);
    if (file == edits_.end()) return false;
    const auto next = file->second.lower_bound({edit.offset, 0});
    if (next != file->second.end() &&
        next->second.offset < edit.offset + std::max(edit.length, 1u)) {
      return true;
    }
    if (next == file->second.begin()) return false;
    const TextEdit& previous = std::prev(next)->second;
    return previous.offset + previous.length > edit.offset;
  }

  bool MayChange(const std::string& path) {
    if (!IsReachedDirectly(path)) return false;
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0) return Refuse(path, "it is gone");
    // To root, access() calls every file writable.
    if ((status.st_mode & 0222) == 0 || access(path.c_str(), W_OK) != 0 ||
        access(std::string(FolderOf(path)).c_str(), W_OK) != 0) {
      return Refuse(path, "it is read-only");
    }
    return !ChangedSince(path, policy_.checked_at) ||
           Refuse(path, "it changed while it was checked");
  }

  bool MayCreate(const std::string& path) {
    if (!IsReachedDirectly(path)) return false;
    return !Exists(path) || Refuse(path, "it exists already");
  }

  bool IsReachedDirectly(const std::string& path) {
    const auto leads_to_root = [&](std::string_view part) {
      return std::ranges::any_of(roots_, [&](const std::string& root) {
        return IsWithin(root, part);
      });
    };
    std::string_view part = path;
    do {
      struct stat status = {};
      if (lstat(std::string(part).c_str(), &status) == 0 &&
          S_ISLNK(status.st_mode)) {
        return Refuse(path,
                      part == path ? "it is a link" : "its folder is a link");
      }
      part = FolderOf(part);
    } while (part.size() > 1 && !leads_to_root(part));
    return true;
  }

  bool Refuse(const std::string& path, std::string reason) {
    plan_.refused.emplace(path, std::move(reason));
    return false;
  }

  static std::string BackupOf(const std::string& path, const Finding& finding) {
    std::string root = finding.evidence != nullptr
                           ? AbsolutePath(finding.evidence->dataset.root)
                           : path;
    if (root == path || !IsWithin(path, root)) root = FolderOf(path);
    return JoinPath(JoinPath(root, kBackupFolder), PathBelow(path, root));
  }

  const FixPolicy& policy_;
  FixPlan& plan_;
  std::vector<std::string> roots_;
  StringMap<std::optional<std::string>> editable_;
  std::map<std::string, std::map<std::pair<uint32_t, uint32_t>, TextEdit>>
      edits_;
  std::set<std::string> renamed_;  // The old names and the new.
};

// Earlier copies are kept too, and git sees none of them.
absl::Status BackUp(const std::string& path, const std::string& backup) {
  RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(backup))));
  const std::string ignore = JoinPath(
      backup.substr(0, backup.rfind(kBackupFolder) + kBackupFolder.size()),
      ".gitignore");
  if (!Exists(ignore)) RETURN_IF_ERROR(WriteFile(ignore, "*\n"));
  std::string free = backup;
  for (int i = 2; Exists(free); ++i) free = fmt::format("{}.{}", backup, i);
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  return ReplaceFile(free, bytes);
}

}  // namespace

int64_t AddFixes(std::span<const Finding> findings, const FixPolicy& policy,
                 FixPlan& plan) {
  plan.refused.clear();
  Planner planner(policy, plan);
  int64_t added = 0;
  for (const bool renames : {false, true}) {
    if (added > 0) break;
    for (const Finding& finding : findings) {
      const std::optional<Fix>& fix = finding.fix;
      if (!fix || (!fix->safe && !policy.unsafe)) continue;
      if (fix->renames.empty() != renames) added += planner.Consider(finding);
    }
  }
  planner.Finish();
  plan.findings += added;
  return added;
}

absl::Status ApplyFixes(const FixPlan& plan, const FixPolicy& policy,
                        std::set<std::string>& backed_up) {
  std::vector<const std::pair<const std::string, FixPlan::File>*> files;
  files.reserve(plan.files.size());
  for (const auto& file : plan.files) {
    if (ChangedSince(file.first, policy.checked_at))
      return ChangedMeanwhile(file.first);
    files.push_back(&file);
  }
  RETURN_IF_ERROR(TryParallelFor(files.size(), [&](size_t i) {
    const auto& [path, file] = *files[i];
    if (file.backup.empty() || backed_up.contains(path))
      return absl::OkStatus();
    return BackUp(path, file.backup);
  }));
  for (const auto& [path, file] : plan.files) {
    if (!file.backup.empty()) backed_up.insert(path);
  }
  RETURN_IF_ERROR(TryParallelFor(files.size(), [&](size_t i) {
    const auto& [path, file] = *files[i];
    const absl::StatusOr<std::string> bytes = EditedBytes(path, file.edits);
    return bytes.ok() ? ReplaceFile(path, *bytes) : bytes.status();
  }));
  for (const Rename& change : plan.renames) {
    if (std::rename(change.from.c_str(), change.to.c_str()) != 0) {
      return ErrnoError("rename", change.from);
    }
  }
  for (const std::string& path : plan.empty_files) {
    if (!Exists(path)) RETURN_IF_ERROR(WriteFile(path, ""));
  }
  return absl::OkStatus();
}

}  // namespace ds
