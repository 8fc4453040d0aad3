#include "base/folders.h"

#include <dirent.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr int64_t kMaxFolders = 1'000'000;
// Links within linked folders can make a small tree look endless without ever
// forming a loop.
constexpr int kMaxWaysToFolder = 1'000;

using Entries = std::vector<FolderEntry>;

const FolderEntry* Find(const Entries& entries, std::string_view name) {
  const auto found = std::ranges::lower_bound(entries, name, std::less<>(),
                                              &FolderEntry::name);
  return found != entries.end() && found->name == name ? &*found : nullptr;
}

bool IsJunk(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {
      "__MACOSX",    "Thumbs.db",    "desktop.ini",
      "__pycache__", "node_modules", "@eaDir"};
  return name.starts_with('.') || name.ends_with(".cache") ||
         std::ranges::contains(kNames, name);
}

// Our results, TAO's and Ultralytics' hold pictures and text that are no data.
bool IsResultsOrEnvironment(const Entries& entries) {
  const auto has = [&](std::string_view name) { return Find(entries, name); };
  return has("pyvenv.cfg") ||
         (has("weights") &&
          (has("status.json") || has("metrics.csv") || has("args.yaml")));
}

struct Walker {
  Folders& folders;
  std::vector<std::string> files;
  std::vector<std::string> real_parents;
  int64_t folder_count = 0;
  StringMap<int> ways;  // To each real folder, through two links or more.

  bool WouldLoop(std::string_view real) const {
    return std::ranges::any_of(real_parents, [&](const std::string& parent) {
      return IsWithin(parent, real);
    });
  }

  // `links` lie on the way from the top to `folder`.
  absl::Status Visit(const std::string& folder, const std::string& real,
                     int links) {
    if (links > 1 && ++ways[real] > kMaxWaysToFolder) {
      return WithHint(BadInput({real}, "links lead here in more than {} ways",
                               WithCommas(kMaxWaysToFolder)),
                      "remove links, or name the dataset's own folder");
    }
    if (++folder_count > kMaxFolders) {
      return WithHint(
          BadInput({folder}, "more than {} folders", WithCommas(kMaxFolders)),
          "name the dataset's own folder");
    }
    const auto& entries = folders.List(folder);
    if (!entries.ok()) return entries.status();
    const bool is_top = real_parents.empty();
    if (!is_top && IsResultsOrEnvironment(*entries)) return absl::OkStatus();
    std::ranges::move(folders.FilesIn(folder), std::back_inserter(files));
    real_parents.push_back(real);
    for (const FolderEntry& entry : *entries) {
      if (!entry.is_folder || IsJunk(entry.name)) continue;
      if (is_top && (entry.name == "runs" || entry.name == "lost+found")) {
        continue;
      }
      const std::string child = JoinPath(folder, entry.name);
      const std::string real_child =
          entry.is_link ? RealPath(child) : JoinPath(real, entry.name);
      if (entry.is_link && WouldLoop(real_child)) continue;
      RETURN_IF_ERROR(Visit(child, real_child, links + entry.is_link));
    }
    real_parents.pop_back();
    return absl::OkStatus();
  }
};

}  // namespace

absl::StatusOr<Entries> FileView::List(const std::string& folder) const {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(
      opendir(folder.empty() ? "." : folder.c_str()), closedir);
  if (!stream) return ErrnoError("list", folder);
  Entries entries;
  for (errno = 0; const dirent* found = readdir(stream.get()); errno = 0) {
    FolderEntry entry{found->d_name, found->d_type == DT_DIR};
    if (entry.name == "." || entry.name == "..") continue;
    // Some network drives give no types, so anything there may be a link.
    if (found->d_type == DT_LNK || found->d_type == DT_UNKNOWN) {
      entry.is_link = true;
      entry.is_folder = ds::IsFolder(JoinPath(folder, entry.name));
    }
    entries.push_back(std::move(entry));
  }
  if (errno != 0) return ErrnoError("list", folder);
  return entries;
}

absl::StatusOr<std::string> FileView::Read(const std::string& path,
                                           int64_t max_bytes) const {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  return file.Read(0, max_bytes);
}

const FileView& Disk() {
  static const FileView disk;
  return disk;
}

const absl::StatusOr<Entries>& Folders::List(std::string_view folder) {
  if (const auto found = lists_.find(folder); found != lists_.end()) {
    return *found->second;
  }
  auto entries = std::make_unique<absl::StatusOr<Entries>>(
      view_.List(std::string(folder)));
  if (entries->ok()) std::ranges::sort(**entries, {}, &FolderEntry::name);
  return *lists_.emplace(folder, std::move(entries)).first->second;
}

bool Folders::IsFile(std::string_view path) {
  const auto& entries = List(FolderOf(path));
  if (!entries.ok()) return false;
  const FolderEntry* entry = Find(*entries, NameOf(path));
  return entry != nullptr && !entry->is_folder;
}

bool Folders::Has(std::string_view path) {
  const auto& entries = List(FolderOf(path));
  return entries.ok() && Find(*entries, NameOf(path)) != nullptr;
}

std::vector<std::string> Folders::FilesIn(std::string_view folder) {
  std::vector<std::string> files;
  const auto& entries = List(folder);
  if (!entries.ok()) return files;
  for (const FolderEntry& entry : *entries) {
    if (entry.is_folder || IsJunk(entry.name)) continue;
    files.push_back(JoinPath(folder, entry.name));
  }
  return files;
}

absl::StatusOr<std::vector<std::string>> Folders::Walk(
    std::string_view folder) {
  Walker walker{*this};
  const std::string top(folder);
  RETURN_IF_ERROR(walker.Visit(top, RealPath(top), /*links=*/0));
  return std::move(walker.files);
}

}  // namespace ds
