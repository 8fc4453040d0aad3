#include "validate/fixes.h"

#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <utility>

#include "base/files.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "validate/evidence.h"

namespace ds {
namespace {

using std::chrono::system_clock;
using std::string_view_literals::operator""sv;

constexpr std::string_view kBackupFolder = ".dslint-backup";

// `text` in the encoding of `original`, behind the same byte order mark.
std::string EncodeLike(std::string_view original, std::string text) {
  constexpr std::pair<std::string_view, const char*> kEncodings[] = {
      {"\xFF\xFE\0\0"sv, "UTF-32LE"},
      {"\0\0\xFE\xFF"sv, "UTF-32BE"},
      {"\xFF\xFE", "UTF-16LE"},
      {"\xFE\xFF", "UTF-16BE"}};
  if (original.starts_with("\xEF\xBB\xBF")) return "\xEF\xBB\xBF" + text;
  for (const auto& [mark, encoding] : kEncodings) {
    if (!original.starts_with(mark)) continue;
    std::string bytes(text.size() * 4, 0);
    char* in = text.data();
    char* out = bytes.data();
    size_t in_left = text.size();
    size_t out_left = bytes.size();
    iconv_t converter = iconv_open(encoding, "UTF-8");
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    DS_CHECK(in_left == 0);
    return std::string(mark).append(bytes, 0, bytes.size() - out_left);
  }
  return text;
}

bool Exists(const std::string& path) {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0;
}

// Gathers fixes, each whole or not at all.
class Planner {
 public:
  explicit Planner(const FixPolicy& policy) : policy_(policy) {
    for (const std::string& root : policy.roots) {
      roots_.push_back(AbsolutePath(root));
    }
  }

  void Consider(const Finding& finding) {
    const Fix& fix = *finding.fix;
    std::vector<TextEdit> edits = EditsOf(fix);
    for (TextEdit& edit : edits) edit.path = AbsolutePath(edit.path);
    if (edits.empty() && fix.renames.empty() && fix.empty_files.empty()) return;
    if (!IsPossible(fix, edits)) return;

    for (TextEdit& edit : edits) {
      FixPlan::File& file = plan_.files[edit.path];
      if (fix.removes_boxes || !fix.safe)
        file.backup = BackupOf(edit.path, finding);
      const std::string path = edit.path;
      edits_[path].emplace(std::pair(edit.offset, edit.length),
                           std::move(edit));
    }
    for (const Rename& rename : fix.renames) {
      claimed_.insert({AbsolutePath(rename.from), AbsolutePath(rename.to)});
      plan_.renames.push_back(rename);
    }
    for (const std::string& path : fix.empty_files) {
      claimed_.insert(AbsolutePath(path));
      plan_.empty_files.insert(path);
    }
    ++plan_.findings;
  }

  FixPlan Finish() {
    for (auto& [path, edits] : edits_) {
      std::vector<TextEdit>& sorted = plan_.files[path].edits;
      for (auto& [place, edit] : edits) {
        // A fix that overlaps itself is a rule's bug, and must not cost data.
        DS_CHECK(sorted.empty() ||
                 sorted.back().offset + sorted.back().length <= edit.offset);
        sorted.push_back(std::move(edit));
      }
    }
    return std::move(plan_);
  }

 private:
  bool IsPossible(const Fix& fix, const std::vector<TextEdit>& edits) {
    const auto can_edit = [&](const TextEdit& edit) {
      return !Overlaps(edit) &&
             (edits_.contains(edit.path) || MayChange(edit.path));
    };
    const auto can_rename = [&](const Rename& rename) {
      return MayChange(AbsolutePath(rename.from)) &&
             MayCreate(AbsolutePath(rename.to));
    };
    const auto can_create = [&](const std::string& path) {
      return MayCreate(AbsolutePath(path));
    };
    return std::ranges::all_of(edits, can_edit) &&
           std::ranges::all_of(fix.renames, can_rename) &&
           std::ranges::all_of(fix.empty_files, can_create);
  }

  bool Overlaps(const TextEdit& edit) const {
    const auto file = edits_.find(edit.path);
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
    if (claimed_.contains(path) || !IsReachedDirectly(path)) return false;
    struct stat status = {};
    if (stat(path.c_str(), &status) != 0) return Refuse(path, "it is gone");
    // To root, access() calls every file writable.
    if ((status.st_mode & 0222) == 0 || access(path.c_str(), W_OK) != 0 ||
        access(std::string(FolderOf(path)).c_str(), W_OK) != 0) {
      return Refuse(path, "it is read-only");
    }
    const system_clock::time_point changed(
        std::chrono::seconds(status.st_mtim.tv_sec) +
        std::chrono::nanoseconds(status.st_mtim.tv_nsec));
    // A time in the future comes from a file server's clock, not from an edit.
    if (changed > policy_.checked_at && changed <= system_clock::now()) {
      return Refuse(path, "it changed while it was checked");
    }
    return true;
  }

  bool MayCreate(const std::string& path) {
    if (claimed_.contains(path) || !IsReachedDirectly(path)) return false;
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
  std::vector<std::string> roots_;
  FixPlan plan_;
  std::map<std::string, std::map<std::pair<uint32_t, uint32_t>, TextEdit>>
      edits_;
  std::set<std::string> claimed_;  // Renamed or created in this pass.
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

absl::Status Rewrite(const std::string& path, std::span<const TextEdit> edits) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  if (edits.back().offset + edits.back().length > text.size()) {
    return CannotRun("{} changed while it was checked", path);
  }
  return ReplaceFile(path, EncodeLike(bytes, ApplyEdits(text, edits)));
}

}  // namespace

std::vector<TextEdit> EditsOf(const Fix& fix) {
  std::vector<TextEdit> edits = fix.plan ? fix.plan() : std::vector<TextEdit>();
  edits.insert(edits.end(), fix.edits.begin(), fix.edits.end());
  return edits;
}

std::string ApplyEdits(std::string_view text, std::span<const TextEdit> edits) {
  std::string result;
  size_t done = 0;
  for (const TextEdit& edit : edits) {
    result.append(text, done, edit.offset - done).append(edit.replacement);
    done = edit.offset + edit.length;
  }
  return result.append(text, done);
}

FixPlan PlanFixes(std::span<const Finding> findings, const FixPolicy& policy) {
  Planner planner(policy);
  for (const Finding& finding : findings) {
    if (finding.fix && (finding.fix->safe || policy.unsafe))
      planner.Consider(finding);
  }
  return planner.Finish();
}

absl::Status ApplyFixes(const FixPlan& plan, std::set<std::string>& backed_up) {
  std::vector<const std::pair<const std::string, FixPlan::File>*> files;
  files.reserve(plan.files.size());
  for (const auto& file : plan.files) files.push_back(&file);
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
    return Rewrite(files[i]->first, files[i]->second.edits);
  }));
  for (const Rename& change : plan.renames) {
    if (std::rename(change.from.c_str(), change.to.c_str()) != 0) {
      return ErrnoError("rename", change.from);
    }
  }
  for (const std::string& path : plan.empty_files) {
    RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(path))));
    RETURN_IF_ERROR(WriteFile(path, ""));
  }
  return absl::OkStatus();
}

}  // namespace ds
