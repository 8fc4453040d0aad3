// Runs a graph on a device, forward and backward.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "train/compute/device.h"
#include "train/detectors/loss_input.h"
#include "train/network/flat_layout.h"
#include "train/network/graph.h"
#include "train/network/weights.h"

namespace ds {

// Normalised [image][row][column][channel], in the device's memory.
struct Images {
  const void* values = nullptr;
  int count = 0;
  Size size;
  Precision precision = Precision::kFloat32;  // Best Device::InputPrecision().
};

class Network {
 public:
  Network(const Graph& graph, const Weights& weights, Device device,
          const Freezing& freezing = {});
  ~Network();

  // With batch norm's running statistics. The heads, which have no gradients,
  // are valid until the next pass.
  std::span<const Head> Infer(const Images& images);

  // With the batch's statistics, which make up `momentum` of the new running
  // ones. `images` and the heads must live until Backward.
  std::span<const Head> Forward(const Images& images, float momentum);

  // Adds to gradients() what follows from the heads' gradients.
  void Backward();

  const FlatLayout& layout() const;
  Buffer<float>& weights();    // layout().size of them.
  Buffer<float>& gradients();  // layout().trainable of them.

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace ds
