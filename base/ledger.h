// A list of the files that a run wrote, kept beside them. It tells the next run
// what it may replace: people correct labels in place.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/string_map.h"

namespace ds {

// Says whether an entry directly in a folder is of interest, by its name.
using NameFilter = std::function<bool(std::string_view name)>;

// Everything but folders at and below the accepted entries, relative to
// `folder` and sorted. Links are listed, not followed.
absl::StatusOr<std::vector<std::string>> FilesBelow(const std::string& folder,
                                                    const NameFilter& accepts);

// What a ledger knows of a file's content.
struct Stamp {
  static Stamp Of(std::string_view bytes);

  uint64_t hash = 0;
  int64_t size = 0;
};

// Writes the ledger of `files`, which are relative to the folder of `path`.
// Those that are not `known` are read. The same files give the same bytes.
absl::Status WriteLedger(const std::string& path,
                         const std::vector<std::string>& files,
                         const StringMap<Stamp>& known);

// Fails, and names some, if any of `files` is not in the ledger at `path` or
// has changed since. Up to 1 MB, only content counts. A larger file has also
// changed if it is newer than the ledger.
absl::Status CheckLedger(const std::string& path,
                         const std::vector<std::string>& files);

}  // namespace ds
