// All weights in one array, so that one update or one copy serves them all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "train/compute/device.h"
#include "train/network/graph.h"
#include "train/network/weights.h"

namespace ds {

// What of the backbone does not learn.
struct Freezing {
  std::vector<int> blocks;  // Their convolutions; batch norm goes on learning.
  bool statistics = false;  // Batch norm uses its running statistics.
  bool whole_blocks = false;  // The blocks' batch norms do not learn either.
};

// Kernels come first, in the order of their nodes, so that the backward pass
// completes ever longer ranges of their gradients. Then come biases, and batch
// norm's scales and shifts. What is frozen, and the running statistics, come
// last.
struct FlatLayout {
  // Of each parameter, in floats. cuDNN's fastest kernels want aligned weights.
  static constexpr int64_t kAlignment = 16;

  struct Entry {
    Parameter parameter;
    int64_t offset = 0;
  };

  FlatLayout(const Graph& graph, const Freezing& freezing);

  // Writes the parameters that start within `flat`, on `device`.
  void Flatten(const Weights& weights, Device device,
               std::span<float> flat) const;
  Weights Unflatten(std::span<const float> values) const;

  std::vector<Entry> entries;
  int64_t kernels_end = 0;
  int64_t biases_end = 0;
  int64_t trainable = 0;
  int64_t size = 0;
};

}  // namespace ds
