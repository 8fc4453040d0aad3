// The files that describe a YOLO dataset: data.yaml, obj.data and names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/labels/text_file.h"

namespace ds {

inline constexpr int64_t kMaxConfigBytes = 4'000'000;

struct YoloIndex {
  struct Value {
    std::string text;
    std::string_view part;  // Where it stands in the file.
  };
  struct Source {
    std::string_view split;
    std::string key;
    Value path;  // A folder of images, or a list of them.
  };

  std::optional<Value> root;
  std::vector<Source> sources;
  std::optional<Value> count;  // `nc`, or `classes`.
  std::optional<Value> names_file;
  ClassList names;  // By id, if the file itself has them.
  int pose_values = 0;
};

YoloIndex ParseDataYaml(TextFile& file);
YoloIndex ParseObjData(TextFile& file);

// One name a line, or CVAT's labelmap.txt. A blank line or a comment among
// them is a fault only if `ids_matter`.
ClassList ParseNames(TextFile& file, bool ids_matter);

}  // namespace ds
