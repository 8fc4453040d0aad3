// Runs a graph on a device, forward and backward.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "train/compute/device.h"
#include "train/compute/sidelines.h"
#include "train/detectors/loss_input.h"
#include "train/network/activations.h"
#include "train/network/batch_norm_math.h"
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

// For each channel of the batch norms whose statistics are not frozen.
struct NormStatistics {
  Buffer<std::array<int, 2>> places;  // In the weights: its mean and variance.
  Buffer<ChannelSums> sums;           // Of the step under way.
  Buffer<PooledMoments> pooled;       // As the last good step left them.
};

class Network {
 public:
  // Told that the kernels from this offset on have their gradients, once these
  // sidelines are joined.
  using OnKernelsDone = std::function<void(int64_t, Sidelines&)>;

  Network(const Graph& graph, const Weights& weights, Device device,
          const Freezing& freezing = {},
          int64_t lean_above_bytes = kLeanAboveBytes);
  ~Network();

  // With batch norm's running statistics. The heads, which have no gradients,
  // are valid until the next pass.
  std::span<const Head> Infer(const Images& images);

  // For a slice of a batch of `batch_size` images, with their statistics, which
  // it adds to statistics(). `images` and the heads must live until Backward.
  // `*pace`, in the device's memory and at most 1, slows the pooling of small
  // slices' moments.
  std::span<const Head> Forward(const Images& images, int batch_size,
                                const float* pace = nullptr);

  // Adds to gradients() what follows from the heads' gradients, times
  // `*loss_scale`, which is in the device's memory.
  void Backward(const float* loss_scale = nullptr,
                const OnKernelsDone& on_kernels_done = {});

  // Frees what a pass holds, and drops what this step has added up. The
  // gradients of the kernels from `kernels_end` on stay as they are, and until
  // the next call nothing is added to them.
  void StartOver(int64_t kernels_end);

  const Graph& graph() const;
  const FlatLayout& layout() const;
  Buffer<float>& weights();    // layout().size of them.
  Buffer<float>& gradients();  // layout().trainable of them.
  NormStatistics& statistics();

  // What convolutions read: a copy of the weights in the activations' type, or
  // in float32 the weights themselves. Who changes weights() must write the
  // copy too, or call NarrowWeights.
  Numbers narrow_weights();
  void NarrowWeights();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace ds
