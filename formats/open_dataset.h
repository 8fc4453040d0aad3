// From a path that a user gives to a Dataset: docs/formats.md tells how.
//
// These fail only if there is nothing to read: no such path, a format that we
// do not read, several datasets in one folder, too many classes. Every other
// fault becomes one of Dataset::problems. They use all cores, and the result
// does not depend on how many there are. Paths in the result start as `source`
// does, so they open from the working directory.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/folders.h"
#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Which images get their Sample::header. One that cannot be probed is left
// without, for the rules to explain.
enum class Probe {
  kAll,
  kUndeclared,  // Only where the labels give no size.
  kNone,
};

struct SourceOptions {
  // These override discovery.
  std::optional<Format> format;   // --from
  std::string images;             // --images: a folder.
  std::string labels;             // --labels: a folder, or a COCO file.
  std::string names;              // --names: one class a line, or a data.yaml.
  std::optional<int> voc_origin;  // --voc-origin: 0 or 1.

  Probe probe = Probe::kAll;

  // Everything is listed and read through this, except images and records.
  const FileView* files = &Disk();

  // If set, only the samples that it accepts have their own label file read
  // and their image probed; the others are paired and listed, without objects.
  // It sees a sample's paths, name and split, and is called from all threads.
  std::function<bool(const Sample&)> wanted;
};

// `source` is a folder, a data.yaml, an obj.data, a COCO JSON file, or records.
absl::StatusOr<Dataset> OpenDataset(const std::string& source,
                                    const SourceOptions& options = {});

// The images below one folder with the KITTI labels below another, paired by
// their relative paths. There are no splits, and a sample's name is its
// image's path below `images`. Fails with kNotFound if a folder is missing.
absl::StatusOr<Dataset> OpenKittiFolders(const std::string& images,
                                         const std::string& labels,
                                         const SourceOptions& options = {});

// One COCO file whose file names start at `images`. There are no splits.
absl::StatusOr<Dataset> OpenCocoFile(const std::string& annotations,
                                     const std::string& images,
                                     const SourceOptions& options = {});

// Whether OpenDataset's failure says only that the folder holds no dataset, as
// when it holds nothing but specs.
bool IsNoDataset(const absl::Status& status);

// By its extension, in any letter case.
bool IsImageName(std::string_view path);

}  // namespace ds
