// Many files that appear together or not at all, in place of an earlier run's.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ledger.h"
#include "base/lock.h"
#include "base/status.h"

namespace ds {

class Flusher;

// Files are written into a hidden draft, and Publish() puts them in place. An
// output that is dropped before that leaves no trace; the draft of a run that
// was killed is removed by the next one that writes beside it.
//
// Opening fails if another run is writing to the same place, or if replacing
// what is there would lose a file that was added or edited: see ledger.h.
class Output {
 public:
  // Owns all of `folder`, and swaps it in one step. Where that cannot be done
  // (a mount point, the working directory) it is published as a prefix is.
  static absl::StatusOr<std::unique_ptr<Output>> OpenFolder(
      const std::string& folder);

  // Owns those files in the folder of `prefix` that `owns` accepts. All old
  // ones leave before the first new one arrives, so two runs never mix.
  static absl::StatusOr<std::unique_ptr<Output>> OpenPrefix(
      const std::string& prefix, NameFilter owns);

  Output(const Output&) = delete;
  ~Output();

  // Where to write, and where that ends up. Both are absolute.
  std::string draft() const { return work_ + "/new"; }
  const std::string& folder() const { return folder_; }

  // Fails unless `bytes` fit on the disk beside the earlier output.
  absl::Status CheckSpace(int64_t bytes) const;

  // Writes a file below draft() that will not change again. Any other way to
  // write there will do too, but this one leaves Publish() less to read and to
  // flush. Thread-safe.
  absl::Status Write(const std::string& path, std::string_view bytes);

  // Call it once. The files reach the disk before they get their names.
  absl::Status Publish();

 private:
  Output();

  absl::Status Begin(const std::string& home, const std::string& stem,
                     const std::string& shown);
  absl::Status CheckReplaceable() const;
  absl::Status Flush(const std::vector<std::string>& files);
  absl::Status SwapFolder() const;
  absl::Status MoveEntries() const;

  std::string folder_;
  std::string ledger_name_;
  NameFilter owns_;
  bool swaps_ = false;
  std::vector<std::string> made_folders_;  // Innermost first.
  std::optional<Lock> lock_;
  std::string work_;  // Holds the draft, and the old files on their way out.

  std::mutex mutex_;  // For the two below.
  StringMap<Stamp> stamps_;
  std::unique_ptr<Flusher> flusher_;
};

}  // namespace ds
