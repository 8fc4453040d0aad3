#include "base/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/console.h"
#include "base/files.h"
#include "base/flusher.h"
#include "base/folders.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"

namespace ds {
namespace {

// Each follows a dot and the output's name, or stands alone within a folder.
constexpr char kLock[] = ".dskit-lock";
constexpr char kWork[] = ".dskit-draft";
constexpr char kLedger[] = ".dskit-files";

// Up to so many are flushed one by one.
constexpr size_t kFewFiles = 200;

absl::Status Move(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) == 0) return absl::OkStatus();
  return ErrnoError("move", from);
}

void RemoveTree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

// A draft whose lock is free has no run.
void RemoveDeadDrafts(const std::string& home) {
  const absl::StatusOr<std::vector<FolderEntry>> entries = Disk().List(home);
  if (!entries.ok()) return;
  for (const FolderEntry& entry : *entries) {
    if (!entry.name.starts_with('.') || !entry.name.ends_with(kWork)) continue;
    const std::string work = JoinPath(home, entry.name);
    const std::string lock = work.substr(0, work.rfind(kWork)) + kLock;
    if (const auto held = Lock::Acquire(lock, work); held.ok())
      RemoveTree(work);
  }
}

bool CanSwap(const std::string& folder) {
  struct statx status = {};
  if (statx(AT_FDCWD, folder.c_str(), 0, 0, &status) != 0) return true;
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0 &&
         !IsWithin(RealPath("."), folder) &&
         access(std::string(FolderOf(folder)).c_str(), W_OK) == 0 &&
         !IsFile(JoinPath(folder, kLock));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Output>> Output::OpenFolder(
    const std::string& folder) {
  std::unique_ptr<Output> output(new Output);
  const std::string& real = output->folder_ = RealPath(folder);
  output->ledger_name_ = kLedger;
  output->owns_ = [](std::string_view name) {
    return name != kLock && name != kWork && name != kLedger &&
           name != "lost+found";
  };
  output->swaps_ = CanSwap(real);
  RETURN_IF_ERROR(output->swaps_
                      ? output->Begin(std::string(FolderOf(real)),
                                      fmt::format(".{}", NameOf(real)), folder)
                      : output->Begin(real, "", folder));
  return output;
}

absl::StatusOr<std::unique_ptr<Output>> Output::OpenPrefix(
    const std::string& prefix, NameFilter owns) {
  std::unique_ptr<Output> output(new Output);
  const std::string stem = fmt::format(".{}.prefix", NameOf(prefix));
  output->folder_ = RealPath(JoinPath(FolderOf(prefix), "."));
  output->ledger_name_ = stem + kLedger;
  output->owns_ = std::move(owns);
  RETURN_IF_ERROR(output->Begin(output->folder_, stem, prefix));
  return output;
}

absl::Status Output::Begin(const std::string& home, const std::string& stem,
                           const std::string& shown) {
  if (access(folder_.c_str(), F_OK) == 0 && !IsFolder(folder_)) {
    return WithHint(
        CannotRun("will not write to {}, which is not a folder", folder_),
        "choose another output with -o, or move that file away");
  }
  for (std::string above = home; !above.empty() && !IsFolder(above);
       above = FolderOf(above)) {
    made_folders_.push_back(above);
  }
  RETURN_IF_ERROR(MakeFolders(home));
  RemoveDeadDrafts(home);
  ASSIGN_OR_RETURN(lock_, Lock::Acquire(JoinPath(home, stem + kLock), shown));
  work_ = JoinPath(home, stem + kWork);
  RemoveTree(work_);  // Its run may have died only just now.
  RETURN_IF_ERROR(CheckReplaceable());
  return MakeFolders(draft());
}

Output::Output() = default;

Output::~Output() {
  flusher_.reset();
  if (lock_) RemoveTree(work_);
  lock_.reset();
  for (const std::string& folder : made_folders_) rmdir(folder.c_str());
}

absl::Status Output::CheckReplaceable() const {
  if (!IsFolder(folder_)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> files,
                   FilesBelow(folder_, owns_));
  return CheckLedger(JoinPath(folder_, ledger_name_), files);
}

absl::Status Output::CheckSpace(int64_t bytes) const {
  struct statvfs disk = {};
  // Some network drives report no size at all.
  if (statvfs(work_.c_str(), &disk) != 0 || disk.f_blocks == 0) {
    return absl::OkStatus();
  }
  const auto free = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  if (bytes <= free) return absl::OkStatus();
  return WithHint(CannotRun("{} needs about {}, and its disk has {} free",
                            folder_, FormatBytes(bytes), FormatBytes(free)),
                  "free some space, or choose another disk with -o");
}

absl::Status Output::Write(const std::string& path, std::string_view bytes) {
  RETURN_IF_ERROR(WriteFile(path, bytes));
  const Stamp stamp = Stamp::Of(bytes);
  std::string name(PathBelow(path, draft()));
  const std::lock_guard lock(mutex_);
  stamps_.insert_or_assign(std::move(name), stamp);
  if (!flusher_ && stamps_.size() > kFewFiles) {
    flusher_ = std::make_unique<Flusher>(draft());
  }
  return absl::OkStatus();
}

absl::Status Output::Flush(const std::vector<std::string>& files) {
  if (flusher_) return flusher_->Finish();
  if (files.size() > kFewFiles) return Flusher(draft()).Finish();
  return TryParallelFor(files.size(), [&](size_t i) -> absl::Status {
    ASSIGN_OR_RETURN(const InputFile file,
                     InputFile::Open(JoinPath(draft(), files[i])));
    if (fdatasync(file.descriptor()) == 0) return absl::OkStatus();
    return ErrnoError("write", file.path());
  });
}

absl::Status Output::Publish() {
  ASSIGN_OR_RETURN(std::vector<std::string> files,
                   FilesBelow(draft(), [](std::string_view) { return true; }));
  RETURN_IF_ERROR(WriteLedger(JoinPath(draft(), ledger_name_), files, stamps_));
  files.push_back(ledger_name_);
  RETURN_IF_ERROR(Flush(files));
  RETURN_IF_ERROR(CheckReplaceable());  // A long run leaves time for edits.
  return swaps_ ? SwapFolder() : MoveEntries();
}

absl::Status Output::SwapFolder() const {
  struct stat old = {};
  if (stat(folder_.c_str(), &old) != 0) return Move(draft(), folder_);
  chmod(draft().c_str(), old.st_mode);
  if (renameat2(AT_FDCWD, draft().c_str(), AT_FDCWD, folder_.c_str(),
                RENAME_EXCHANGE) == 0) {
    return absl::OkStatus();
  }
  // NFS cannot exchange, so for a moment there is no output.
  RETURN_IF_ERROR(Move(folder_, work_ + "/old"));
  return Move(draft(), folder_);
}

// At every moment, the ledger in place covers the files in place.
absl::Status Output::MoveEntries() const {
  const std::string old = work_ + "/old";
  RETURN_IF_ERROR(MakeFolders(old));
  ASSIGN_OR_RETURN(const auto leaving, Disk().List(folder_));
  ASSIGN_OR_RETURN(const auto arriving, Disk().List(draft()));
  const auto move = [](const std::string& name, const std::string& from,
                       const std::string& to) {
    return Move(JoinPath(from, name), JoinPath(to, name));
  };
  for (const FolderEntry& entry : leaving) {
    if (owns_(entry.name)) RETURN_IF_ERROR(move(entry.name, folder_, old));
  }
  RETURN_IF_ERROR(move(ledger_name_, draft(), folder_));
  for (const FolderEntry& entry : arriving) {
    if (entry.name == ledger_name_) continue;
    RETURN_IF_ERROR(move(entry.name, draft(), folder_));
  }
  return absl::OkStatus();
}

}  // namespace ds
