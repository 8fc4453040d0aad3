// Which label file belongs to which image, whatever the folders are called.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Sets each sample's `label_path`, where a label has its image's stem and
// - the same folders, apart from customary names such as "images" and "labels",
// - or else, between folders that have no such pair, the most similar path.
// Letter case and Unicode form count only to break a tie. Returns the labels
// that are left. Fails if two folders fit equally well. Paths are compared from
// their roots on, which may be empty.
absl::StatusOr<std::vector<std::string>> PairLabels(
    std::span<Sample> samples, std::vector<std::string> labels,
    std::string_view image_root, std::string_view label_root);

}  // namespace ds
