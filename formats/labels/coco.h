// One COCO JSON file, before it meets its images and its sibling files.
#pragma once

#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/labels/text_file.h"

namespace ds {

struct CocoLabels {
  // By id, without a parent category that has no annotations.
  ClassList categories;
  // In the file's order. A name is the file_name as written, and a label is an
  // index into `categories`.
  std::vector<Sample> samples;
};

// Problems count their samples from the file's first.
CocoLabels ParseCoco(TextFile& file);

}  // namespace ds
