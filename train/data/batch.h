// One rank's share of a step's batch.
#pragma once

#include <cstddef>
#include <vector>

#include "train/compute/device.h"
#include "train/detectors/loss_input.h"

namespace ds {

// What the host knows of one image of a batch.
struct BatchImage {
  int sample = 0;  // In a mosaic, that of the first tile.
  std::vector<Target> targets;
};

struct Batch {
  Size size;
  std::vector<BatchImage> shown;  // This rank's images.
  int whole_images = 0;           // Those of all ranks.
  // With a stand-in for an unreadable image, ranks may differ in this.
  int whole_targets = 0;
  // Of the time that getting it took, the part in which a card was still busy
  // with earlier ones, and so not waiting for data.
  double device_busy_s = 0;

  // In the device's memory, and filled for all work that is queued from now
  // on. A loader's batches all lie at the same addresses, in buffers that have
  // room for its largest size and for as many targets as a batch can have.
  Precision precision = Precision::kFloat32;  // Of the values.
  Buffer<std::byte> values;  // [image][row][column][channel], normalised.
  Buffer<ImageTargets> images;
  Buffer<Target> targets;

  int count() const { return shown.size(); }
};

}  // namespace ds
