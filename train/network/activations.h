// What a training pass holds between its forward and its backward half.
#pragma once

#include <cstdint>

#include "train/compute/numbers.h"
#include "train/network/graph.h"

namespace ds {

// On the CPU, a pass that would hold more than this is lean: it lets go of the
// values that are quick to make again, and makes them when they are wanted.
// The gradients are the same to the bit.
inline constexpr int64_t kLeanAboveBytes = 640'000'000;

bool IsQuickToRemake(Op op);

// For one image, with the gradients that are under way.
struct ActivationBytes {
  int64_t all = 0;
  int64_t lean = 0;
};

ActivationBytes ActivationBytesOf(const Graph& graph, Size input,
                                  Precision precision);

}  // namespace ds
