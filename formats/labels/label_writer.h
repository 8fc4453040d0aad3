// The text of label files. Boxes come back from it within 0.01 px. What a
// format has no place for is left out: LossesOf, in dataset_writer.h, counts
// it.
//
// Every object's label must be an index into `classes`, or kNoClass.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// With underscores for what a reader would take for a separator or a comment:
// white space, quotes, semicolons, a last comma and a first '#'.
std::string KittiClassName(std::string_view name);

// Rows of 15 fields, or 16 with a score. An ignore region becomes DontCare.
std::string KittiLabels(const Sample& sample,
                        std::span<const std::string> classes);

// Rows of 5 fields, or 6 with a score. The sample needs a size, unless its
// boxes are relative already.
std::string YoloLabels(const Sample& sample);

// With official VOC's coordinates, counted from 1. The sample needs a size.
std::string VocLabels(const Sample& sample,
                      std::span<const std::string> classes,
                      std::string_view image_name);

// Ultralytics' data.yaml, for images in SPLIT/images.
std::string YoloDataFile(std::span<const std::string> classes,
                         std::span<const std::string> splits);

// One COCO file with the samples of `split`, which need sizes. `image_names`
// has an entry for each sample of the dataset. Ignore regions become crowds;
// those without a class get a last category, DontCare.
absl::Status WriteCocoFile(const Dataset& dataset, std::string_view split,
                           std::span<const std::string> image_names,
                           const std::string& path);

}  // namespace ds
