// Fitting a network's first layer to another kind of input.
#pragma once

#include <array>

#include "formats/spec/experiment.h"
#include "train/network/graph.h"
#include "train/network/weights.h"

namespace ds {

// The input of a network: each channel's value v, from 0 to 1, becomes
// (v - mean) * gain. Both are in the network's channel order.
struct Normalization {
  int channels = 3;
  bool bgr = false;
  std::array<double, 3> mean = {};
  std::array<double, 3> gain = {};

  bool operator==(const Normalization&) const = default;
};

Normalization NormalizationOf(const InputConfig& input);

// Changes the first convolution of `graph` and its batch norm, if `weights` has
// them, so that an image normalised as `to` gives what it gave as `from`. Only
// the padding can differ: zero stands for another colour if the means do.
void RefitStem(const Graph& graph, const Normalization& from,
               const Normalization& to, Weights& weights);

// Changes a batch norm's scale so that, with our epsilon, it gives what it gave
// with `epsilon`.
void RefitEpsilon(double epsilon, const Array& variance, Array& scale);

}  // namespace ds
