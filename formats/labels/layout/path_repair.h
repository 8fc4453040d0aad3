// Finding what a path in a user's file means, even if it is not quite right.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/folders.h"
#include "base/string_map.h"
#include "formats/labels/text_file.h"

namespace ds {

// Whether a path still has a sample's "$DATA", "~", "<dir>" or "/path/to/".
bool IsPlaceholder(std::string_view path);

struct FoundPath {
  enum Kind {
    kMissing,
    kAsWritten,  // Or with Roboflow's "../" or CVAT's "data/" left off.
    kDoubled,    // It repeats the last folders of where it starts.
    kGuessed,    // In other letter case, or without its first folders.
  };

  Kind kind = kMissing;
  std::string path;    // If it is missing: where it would be.
  std::string mended;  // What the file should say instead.
};

class PathFinder {
 public:
  using Exists = std::function<bool(const std::string&)>;

  // Relative paths may start at any of `starts`; the first is the usual one.
  PathFinder(Folders& folders, std::vector<std::string> starts, Exists exists);

  FoundPath Find(std::string_view written);

  // For the many files of a list. Once a folder has been found, its other files
  // are looked for only there: that is fast, and a missing "val/1.jpg" is not
  // taken for another "1.jpg". Also tries the other image extensions.
  FoundPath FindImage(std::string_view written);

 private:
  FoundPath FindWithout(std::string_view head, std::string_view rest);
  std::optional<std::string> FindBelowStarts(std::string_view path,
                                             bool loosely);
  std::optional<std::string> MatchLoosely(std::string folder,
                                          std::string_view path);

  Folders& folders_;
  const std::vector<std::string> starts_;
  const std::string real_start_;
  const Exists exists_;
  StringMap<FoundPath> known_folders_;
  // For each folder: its entries by their loose spelling.
  StringMap<StringMap<std::string>> loose_names_;
};

// Reports a path at `part` that was not found as written. One that was found
// otherwise is understood and gets its mend. Returns null if all is well.
Problem* ReportPath(TextFile& file, std::string_view part,
                    std::string_view written, const FoundPath& found);

// `folder`, its nearest parents, and the working directory: Darknet's paths
// start wherever Darknet is run.
std::vector<std::string> DarknetStarts(std::string_view folder);

}  // namespace ds
