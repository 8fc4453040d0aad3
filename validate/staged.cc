#include "validate/staged.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <future>
#include <map>

#include "base/paths.h"
#include "base/shell.h"
#include "base/string_map.h"

namespace ds {
namespace {

absl::StatusOr<std::string> Git(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
  const std::string command = ShellCommand(arguments);
  std::FILE* const pipe = popen(command.c_str(), "re");
  if (pipe == nullptr) return ErrnoError("run", "git");
  std::string output;
  std::array<char, 65536> buffer;
  while (const size_t count =
             std::fread(buffer.data(), 1, buffer.size(), pipe)) {
    output.append(buffer.data(), count);
  }
  if (pclose(pipe) != 0)
    return CannotRun("--staged could not run `{}`", command);
  return output;
}

// Splits the output of a command that was given -z.
std::vector<std::string> FieldsOf(std::string_view output) {
  std::vector<std::string> fields;
  while (!output.empty()) {
    fields.emplace_back(output.substr(0, output.find('\0')));
    output.remove_prefix(std::min(fields.back().size() + 1, output.size()));
  }
  return fields;
}

// Parses --name-status.
std::vector<StagedChange> ChangesIn(std::string_view output) {
  std::vector<std::string> fields = FieldsOf(output);
  std::vector<StagedChange> changes;
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    changes.push_back({std::move(fields[i + 1]), fields[i] == "D"});
  }
  return changes;
}

// The disk, with the few differences between it and the index taken back.
class StagedView : public FileView {
 public:
  void Hide(const std::string& path) {
    const std::string absolute = Absolute(path);
    hidden_[std::string(FolderOf(absolute))].emplace(NameOf(absolute));
  }

  void Revert(const StagedChange& change) {
    const std::string absolute = Absolute(change.path);
    reverted_.emplace(absolute, change.path);
    if (!change.deleted) return;
    for (std::string_view part = absolute; part != here_;
         part = FolderOf(part)) {
      restored_[std::string(FolderOf(part))].emplace(NameOf(part),
                                                     part != absolute);
    }
  }

  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) const override {
    const std::string absolute = Absolute(folder);
    absl::StatusOr<std::vector<FolderEntry>> entries = FileView::List(folder);
    if (const auto restored = restored_.find(absolute);
        restored != restored_.end()) {
      if (!entries.ok()) entries.emplace();
      std::erase_if(*entries, [&](const FolderEntry& entry) {
        return restored->second.contains(entry.name);
      });
      for (const auto& [name, is_folder] : restored->second) {
        entries->push_back({name, is_folder});
      }
    }
    if (const auto hidden = hidden_.find(absolute);
        hidden != hidden_.end() && entries.ok()) {
      std::erase_if(*entries, [&](const FolderEntry& entry) {
        return hidden->second.contains(entry.name);
      });
    }
    return entries;
  }

  absl::StatusOr<std::string> Read(const std::string& path,
                                   int64_t max_bytes) const override {
    if (hidden_.empty() && reverted_.empty())
      return FileView::Read(path, max_bytes);
    const std::string absolute = Absolute(path);
    if (IsHidden(absolute)) return NotStaged(path);
    const auto reverted = reverted_.find(absolute);
    if (reverted == reverted_.end()) return FileView::Read(path, max_bytes);
    ASSIGN_OR_RETURN(const std::string bytes,
                     Git({"cat-file", "blob", ":./" + reverted->second}));
    return bytes.substr(0, max_bytes);
  }

 private:
  std::string Absolute(std::string_view path) const {
    return NormalPath(JoinPath(here_, path));
  }

  bool IsHidden(std::string_view absolute) const {
    const auto names = hidden_.find(FolderOf(absolute));
    return names != hidden_.end() && names->second.contains(NameOf(absolute));
  }

  static absl::Status NotStaged(const std::string& path) {
    return WithHint(
        MakeError(absl::StatusCode::kNotFound, {path}, "it is not staged"),
        "`git add` it");
  }

  const std::string here_ = AbsolutePath(".");
  StringMap<StringSet> hidden_;      // By folder.
  StringMap<std::string> reverted_;  // To the path that git knows.
  // By folder, the names that only the index has, and whether each is a folder.
  StringMap<std::map<std::string, bool>> restored_;
};

}  // namespace

absl::StatusOr<std::vector<StagedChange>> StagedChanges() {
  if (const auto folder = Git({"rev-parse", "--git-dir"}); !folder.ok()) {
    return WithHint(folder.status(),
                    "run it in a git repository, or leave out --staged");
  }
  ASSIGN_OR_RETURN(const std::string output,
                   Git({"diff", "--cached", "--name-status", "--no-renames",
                        "--relative", "-z"}));
  return ChangesIn(output);
}

absl::StatusOr<std::vector<StagedChange>> TrackedFiles() {
  ASSIGN_OR_RETURN(const std::string output, Git({"ls-files", "-z"}));
  std::vector<StagedChange> files;
  for (std::string& path : FieldsOf(output)) files.push_back({std::move(path)});
  return files;
}

absl::StatusOr<StagedFiles> OpenStagedFiles() {
  // Each of the two visits every file, so they run side by side.
  auto others = std::async(std::launch::async, [] {
    return Git({"ls-files", "--others", "--exclude-standard", "-z"});
  });
  ASSIGN_OR_RETURN(const std::string unstaged,
                   Git({"diff", "--name-status", "--no-renames", "--relative",
                        "--ignore-submodules", "-z"}));
  ASSIGN_OR_RETURN(const std::string untracked, others.get());
  auto view = std::make_unique<StagedView>();
  for (const StagedChange& change : ChangesIn(unstaged)) view->Revert(change);
  std::vector<std::string> hidden = FieldsOf(untracked);
  for (const std::string& path : hidden) view->Hide(path);
  return StagedFiles{std::move(view), std::move(hidden)};
}

}  // namespace ds
