// What a folder holds, judged by names and by the heads of a few files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/folders.h"
#include "formats/dataset/dataset.h"

namespace ds {

struct Survey {
  using Paths = std::vector<std::string>;

  Paths images;
  // Label files of KITTI, VOC and YOLO, and COCO's JSON files.
  std::map<Format, Paths> labels;
  // Text that may be labels of either kind: empty files, or damaged ones.
  Paths unclear_labels;
  Paths configs;      // data.yaml and obj.data.
  Paths names_files;  // The likeliest first.
  Paths split_lists;
  Paths shards;
  // What to tell the user if there is nothing else: an archive, CVAT's XML.
  absl::Status foreign;
  std::map<std::string, int64_t> extensions;  // Files with each.
};

absl::StatusOr<Survey> SurveyFolder(Folders& folders, const std::string& root);

// Whether a file has the name of a names file, such as classes.txt.
bool IsNamesFile(std::string_view path);

// Whether a text file that has no image is a label file all the same, and not
// a list, a README or a spec.
bool IsLoneLabel(const FileView& view, const std::string& path);

// An error that names the format of a file that we do not read, and the next
// step. OK if it is none that we know.
absl::Status RecogniseForeign(const std::string& path, std::string_view head);

}  // namespace ds
