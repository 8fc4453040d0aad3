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
  float image_share = 1;   // Of the batch's images, those in this slice.
  float target_share = 1;  // Likewise of its targets.
};

}  // namespace ds
