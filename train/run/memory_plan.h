// What a run will need of host and card, and how it fits into what is there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "train/compute/device.h"
#include "train/network/graph.h"
#include "validate/training_input.h"

namespace ds {

// Bytes that are free now. Without a card, all of it comes from the host.
struct Room {
  int64_t host = 0;
  std::optional<int64_t> card;
};

// The part of one of so many ranks on this machine.
Room RoomOn(Device device, int neighbours = 1);

struct MemoryPlan {
  Room room;
  int batch_size = 0;  // One rank's share.
  int slice = 0;       // The images that go through the network at a time.
  int64_t network_bytes = 0;  // Weights, optimiser and a slice's activations.
  int64_t loader_bytes = 0;   // Batches, and images being decoded.
  int64_t cache_bytes = 0;
  double cached_share = 0;  // Of the training images.
  int64_t card_cache_bytes = 0;
};

// The batch is split only if it must be, and at least as finely as `max_slice`.
// Fails, with an input size that would do, if one image does not fit.
absl::StatusOr<MemoryPlan> PlanMemory(const TrainingInput& input,
                                      const Graph& graph, Precision precision,
                                      Room room, int max_slice, int ranks = 1);

// One line.
std::string Describe(const MemoryPlan& plan);

}  // namespace ds
