// What a run makes sure of before it trusts a card with its steps.
#pragma once

#include "train/compute/device.h"
#include "train/network/model.h"

namespace ds {

// Compares the card's loss, batch norm, update and decoding on a small batch
// with the CPU's, and steps that are replayed as a graph with steps that are
// not. Does nothing on the CPU, unless that stands in for a card.
absl::Status CheckSteps(const Experiment& experiment, const Model& model,
                        Device device);

}  // namespace ds
