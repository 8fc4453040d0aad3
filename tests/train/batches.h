// Batches that no loader made.
#pragma once

#include <span>
#include <vector>

#include "train/data/batch.h"

namespace ds {

// A whole batch of float32 `values`, with a list of targets for each image.
inline Batch BatchOf(Size size, const std::vector<float>& values,
                     const std::vector<std::vector<Target>>& lists,
                     Device device = {}) {
  std::vector<ImageTargets> images;
  std::vector<Target> targets;
  for (const std::vector<Target>& list : lists) {
    images.push_back(
        {static_cast<int>(targets.size()), static_cast<int>(list.size())});
    targets.append_range(list);
  }
  const std::span bytes = std::as_bytes(std::span(values));
  Batch batch = {.size = size,
                 .whole_images = static_cast<int>(images.size()),
                 .whole_targets = static_cast<int>(targets.size()),
                 .values = {device, std::vector(bytes.begin(), bytes.end())},
                 .images = {device, images},
                 .targets = {device, targets}};
  for (const std::vector<Target>& list : lists)
    batch.shown.push_back({0, list});
  return batch;
}

}  // namespace ds
