// A dataset while it is being opened, and the steps that open it. A layout
// finds the samples; then their label files are read.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/folders.h"
#include "formats/dataset/dataset.h"
#include "formats/labels/layout/survey.h"
#include "formats/labels/text_file.h"
#include "formats/open_dataset.h"

namespace ds {

inline constexpr int64_t kMaxListBytes = 1'000'000'000;
inline constexpr size_t kMaxListEntries = 10'000'000;

struct Opening {
  explicit Opening(const SourceOptions& source_options)
      : options(source_options), folders(*source_options.files) {}

  // Returns its index in Dataset::index_files.
  int AddIndexFile(const std::string& path);
  void AddSplit(std::string_view split, std::string_view spelling);

  // Pairs the samples with `labels`. Those left over become stray labels.
  absl::Status Pair(std::vector<std::string> labels,
                    std::string_view image_root = "",
                    std::string_view label_root = "");

  // Makes samples of the stray labels, for a source without images.
  void AdoptStrayLabels();

  // Names each sample that has no name by its path below its split's image
  // folder.
  void NameSamples();

  // A test split often comes without labels, and is then no part of the data.
  void SetAsideUnlabelledTest();

  // Counts a sample among the unlisted images, or moves all there that
  // `is_unlisted` picks.
  void LeaveOut(const Sample& sample);
  void Unlist(const std::function<bool(const Sample&)>& is_unlisted);

  const SourceOptions& options;
  Folders folders;
  Dataset dataset;
  int pose_values = 0;
  bool has_classes = false;  // Named or counted, or a problem says why not.
};

// A sample's image, or else its label file.
inline const std::string& PathOf(const Sample& sample) {
  return sample.image.path.empty() ? sample.label_path : sample.image.path;
}

// What the lines of a list name. Nothing, with a report, if they are too many.
std::vector<std::string_view> EntriesOf(TextFile& list);

// For an entry that has neither an image nor a label file.
void ReportDeadEntry(TextFile& list, std::string_view entry);

// Reads a names file or the names of a data.yaml. The first gives the classes.
void ReadNames(const std::string& path, Opening& opening);

// Images and `labels` wherever they lie below the root, split by folders or
// lists.
absl::Status LayOutFolders(const Survey& survey,
                           std::vector<std::string> labels, Opening& opening);

// What a data.yaml or obj.data names. `survey` is of a folder around it, or
// empty. Returns false, having read only the classes, if it names no images.
absl::StatusOr<bool> LayOutYolo(const std::string& config, const Survey& survey,
                                Opening& opening);

// Fills in the objects of KITTI, VOC and YOLO samples.
void ReadLabelFiles(Opening& opening);

// Reads COCO files and finds their images, which may be among `images`. Fails
// if they are of several exports, whose splits would be mixed.
absl::Status ReadCocoFiles(const std::vector<std::string>& files,
                           const std::vector<std::string>& images,
                           bool has_splits, Opening& opening);

}  // namespace ds
