// From decoded images to the network's input, on a device.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "train/compute/device.h"
#include "train/data/outbox.h"
#include "train/data/pixels.h"
#include "train/data/plan.h"

namespace ds {

// A tile, and the pixels of its sample, whose own size is `source`.
struct Cutout {
  Tile tile;
  Size source;
  std::shared_ptr<Pixels> pixels;
};

// What one input shows. An empty one is black.
using Scene = std::vector<Cutout>;

// The sample, fitted to the input without augmentation. Thread-safe.
absl::StatusOr<Scene> LoadFitted(const Sample& sample,
                                 const InputConfig& input);

Normalizer NormalizerOf(const InputConfig& input);

// Whether images go to the device as they are, and a kernel renders them there.
// That holds for a CPU that stands in for a card too.
bool RendersOnDevice(Device device);

class Renderer {
 public:
  Renderer(Device device, const InputConfig& input);

  // Fills `values`, in the device's memory, with an input of `size` for each
  // scene. On a card that is queued on the compute stream, and meanwhile the
  // images cross on the copy stream; the scenes are done with on return. The
  // first call checks the kernel.
  absl::Status Render(std::span<const Scene> scenes, Size size, Numbers values);

  // The seconds since the last call in which it was ahead of the device.
  double TakeWait() { return outbox_.TakeWait(); }

 private:
  absl::Status Check(Precision precision) const;
  void RenderOnDevice(std::span<const Scene> scenes, Size size, Numbers values);
  void RenderOnHost(std::span<const Scene> scenes, Size size, Numbers values);

  const Device device_;
  const InputConfig input_;
  bool checked_ = false;
  Buffer<uint8_t> inbox_;  // The patches, and the images without a home.
  Event inbox_free_;
  Outbox outbox_;  // Last, since it waits for the copies into the inbox.
};

}  // namespace ds
