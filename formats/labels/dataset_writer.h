// Writing a whole dataset as KITTI, VOC, YOLO or COCO. SPLIT/ is left out where
// there are no splits.
//
//   KITTI  SPLIT/images/  SPLIT/labels/  classes.txt
//   VOC    JPEGImages/  Annotations/  ImageSets/Main/SPLIT.txt  classes.txt
//   YOLO   SPLIT/images/  SPLIT/labels/  data.yaml
//   COCO   SPLIT/ (or images/)  annotations/instances_SPLIT.json
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// The bytes of the image of the sample with this index. Called once for each,
// from many threads.
using ImageMaker = std::function<absl::StatusOr<std::string>(size_t index)>;

// Writes one of the images or label files, from many threads.
using FileWriter = std::function<absl::Status(const std::string& path,
                                              std::string_view bytes)>;

// Writes into `folder`, which it creates; plain writes, so see base/output.h
// for output that appears whole. Without `images` it writes the labels alone.
// Labels must be valid indices, or kNoClass. A sample whose size the format
// needs and does not have is an error.
absl::Status WriteDataset(const Dataset& dataset, Format format,
                          const std::string& folder,
                          const ImageMaker& images = {},
                          const FileWriter& write = WriteFile);

// Where WriteDataset puts the images of a split.
std::string ImageFolder(Format format, const std::string& split);

// The name that WriteDataset gives each sample's image. It stays below its
// folder, whatever the sample is called, and no other that shares the folder
// has the same stem, in any letter case. With images, subfolders become part of
// the name ("cam1_0001.jpg"), since TAO lists one folder only; without, they
// are kept, so that the labels pair with the images where those lie.
std::vector<std::string> OutputNames(const Dataset& dataset, Format format,
                                     bool with_images);

// What a dataset holds and a format, records included, cannot.
struct Losses {
  int64_t ignore_regions = 0;      // Left out whole.
  std::vector<std::string> notes;  // Such as "12 difficult flags".
};

Losses LossesOf(const Dataset& dataset, Format format);

}  // namespace ds
