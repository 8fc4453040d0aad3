#include "base/ledger.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "base/files.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr int64_t kHashedBytes = 1 << 20;
constexpr std::string_view kHeading =
    "# Written by dskit, to notice edits before it replaces these files.\n";

bool IsRealFolder(const std::string& path, const dirent& entry) {
  struct stat status = {};
  if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

absl::Status Collect(const std::string& root, const std::string& below,
                     const NameFilter& accepts,
                     std::vector<std::string>& files) {
  const std::string folder = JoinPath(root, below);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()),
                                                    closedir);
  if (!listing) return ErrnoError("list", folder);
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || (below.empty() && !accepts(name))) {
      continue;
    }
    std::string path = JoinPath(below, name);
    if (IsRealFolder(JoinPath(root, path), *entry)) {
      RETURN_IF_ERROR(Collect(root, path, accepts, files));
    } else {
      files.push_back(std::move(path));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Stamp> ReadStamp(const InputFile& file) {
  ASSIGN_OR_RETURN(const std::string start, file.Read(0, kHashedBytes));
  return Stamp{HashBytes(start), file.size()};
}

// The start of a file's line, before its name.
std::string TextOf(const Stamp& stamp) {
  return fmt::format("{:016x} {}", stamp.hash, stamp.size);
}

struct Ledger {
  StringMap<std::string> stamps;
  int64_t written_ns = 0;
};

absl::StatusOr<Ledger> ReadLedger(const std::string& path) {
  if (!IsFile(path)) return Ledger{};
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(const std::string text, file.Read(0, file.size()));
  Ledger ledger = {.written_ns = file.modified_ns()};
  for (const std::string_view line : SplitLines(text)) {
    const size_t tab = line.find('\t');
    if (tab == std::string_view::npos) continue;
    ledger.stamps.emplace(line.substr(tab + 1), line.substr(0, tab));
  }
  return ledger;
}

// What speaks against replacing a file; empty if nothing does.
std::string_view Objection(const Ledger& ledger, std::string_view folder,
                           const std::string& name) {
  const auto entry = ledger.stamps.find(name);
  if (entry == ledger.stamps.end()) return "was not written by dskit";
  const absl::StatusOr<InputFile> file =
      InputFile::Open(JoinPath(folder, name));
  if (!file.ok()) return "cannot be read";
  const bool touched =
      file->size() > kHashedBytes && file->modified_ns() > ledger.written_ns;
  const absl::StatusOr<Stamp> stamp = ReadStamp(*file);
  if (!stamp.ok()) return "cannot be read";
  return touched || TextOf(*stamp) != entry->second
             ? "was edited since dskit wrote it"
             : "";
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FilesBelow(const std::string& folder,
                                                    const NameFilter& accepts) {
  std::vector<std::string> files;
  RETURN_IF_ERROR(Collect(folder, "", accepts, files));
  std::ranges::sort(files);
  return files;
}

Stamp Stamp::Of(std::string_view bytes) {
  return {HashBytes(bytes.substr(0, kHashedBytes)), std::ssize(bytes)};
}

absl::Status WriteLedger(const std::string& path,
                         const std::vector<std::string>& files,
                         const StringMap<Stamp>& known) {
  std::vector<Stamp> stamps(files.size());
  RETURN_IF_ERROR(TryParallelFor(files.size(), [&](size_t i) -> absl::Status {
    if (const auto found = known.find(files[i]); found != known.end()) {
      stamps[i] = found->second;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const InputFile file,
                     InputFile::Open(JoinPath(FolderOf(path), files[i])));
    ASSIGN_OR_RETURN(stamps[i], ReadStamp(file));
    return absl::OkStatus();
  }));
  std::string text(kHeading);
  for (size_t i = 0; i < files.size(); ++i) {
    text += fmt::format("{}\t{}\n", TextOf(stamps[i]), files[i]);
  }
  return WriteFile(path, text);
}

absl::Status CheckLedger(const std::string& path,
                         const std::vector<std::string>& files) {
  ASSIGN_OR_RETURN(const Ledger ledger, ReadLedger(path));
  std::vector<std::string_view> objections(files.size());
  ParallelFor(files.size(), [&](size_t i) {
    objections[i] = Objection(ledger, FolderOf(path), files[i]);
  });

  constexpr int kNamed = 5;
  int64_t count = 0;
  std::string list;
  for (size_t i = 0; i < files.size(); ++i) {
    if (objections[i].empty() || ++count > kNamed) continue;
    list += fmt::format("\n  {} {}", files[i], objections[i]);
  }
  if (count == 0) return absl::OkStatus();
  if (count > kNamed) {
    list += fmt::format("\n  and {} more", WithCommas(count - kNamed));
  }
  return WithHint(CannotRun("will not write to {}, where {} would be lost:{}",
                            FolderOf(path), Counted(count, "file"), list),
                  "choose another output with -o, or move those files away");
}

}  // namespace ds
