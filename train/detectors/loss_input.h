// What a loss sees: plain views into a device's memory.
#pragma once

#include <cstdint>

#include "formats/dataset/geometry.h"
#include "train/compute/host_device.h"

namespace ds {

// One output of the graph, as float32 [image][row][column][channel].
struct Head {
  const float* values = nullptr;
  float* gradients = nullptr;  // The loss writes all of them.
  Size grid;
  int channels = 0;

  DS_HOST_DEVICE int64_t Offset(int image, int cell) const {
    return (image * grid.Area() + cell) * channels;
  }
};

struct Target {
  // A region in which a detection is neither taught nor punished.
  static constexpr int kIgnore = -1;

  Box box;  // In pixels of the input, and within it.
  int label = 0;
};

struct ImageTargets {
  int first = 0;  // In LossInput::targets.
  int count = 0;
  float weight = 1;  // Of its data source.
};

// A slice of a batch: all of it, unless the batch had to be split.
struct LossInput {
  Size input;
  int image_count = 0;
  const ImageTargets* images = nullptr;
  const Target* targets = nullptr;
  // The losses of a batch's slices add up to the loss of the whole batch.
  float image_share = 1;  // Of the batch's images, those in this slice.
  // How many targets the whole batch has. It changes from step to step, so it
  // is in the device's memory. If null, targets count as evenly spread.
  const int* batch_targets = nullptr;
  // Where to add this slice's part of Loss::EpochSums(). May be null.
  Sums* epoch_sums = nullptr;
  int most_targets = 0;  // No image of any step has more.

  // Of the batch's targets, those in this slice. For kernels only.
  DS_HOST_DEVICE float TargetShare() const {
    if (batch_targets == nullptr || *batch_targets == 0) return image_share;
    float count = 0;
    for (int i = 0; i < image_count; ++i) count += images[i].count;
    return count / *batch_targets;
  }
};

}  // namespace ds
