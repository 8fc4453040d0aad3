#include "formats/dataset/statistics.h"

#include <algorithm>
#include <cmath>

namespace ds {
namespace {

void Add(const Sample& sample, size_t class_count, Counts& counts) {
  counts.class_boxes.resize(class_count);
  counts.class_images.resize(class_count);
  const int64_t boxes_before = counts.boxes;
  std::vector<int> seen;
  for (const Object& object : sample.objects) {
    ++(object.ignore ? counts.ignored : counts.boxes);
    if (object.ignore) continue;
    counts.difficult += object.difficult;
    if (static_cast<size_t>(object.label) >= class_count) continue;
    ++counts.class_boxes[object.label];
    seen.push_back(object.label);
  }
  std::ranges::sort(seen);
  seen.erase(std::ranges::unique(seen).begin(), seen.end());
  for (const int label : seen) ++counts.class_images[label];
  ++counts.images;
  counts.backgrounds += counts.boxes == boxes_before;
}

}  // namespace

Statistics Measure(const Dataset& dataset) {
  const size_t class_count = dataset.classes.size();
  Statistics statistics;
  statistics.total.class_boxes.resize(class_count);
  statistics.total.class_images.resize(class_count);
  for (const Sample& sample : dataset.samples) {
    Add(sample, class_count, statistics.total);
    if (!sample.split.empty()) {
      Add(sample, class_count, statistics.splits[sample.split]);
    }
    if (sample.size()) ++statistics.image_sizes[*sample.size()];
    for (const Object& object : sample.objects) {
      const bool relative =
          object.written.convention == Convention::kRelativeCenter;
      if (object.ignore || (relative && !sample.size())) continue;
      const float side = std::sqrt(sample.BoxOf(object).Area());
      const auto& limits = Statistics::kSideLimits;
      ++statistics
            .box_sides[std::upper_bound(limits.begin(), limits.end(), side) -
                       limits.begin()];
    }
  }
  return statistics;
}

}  // namespace ds
