// Turns a network's gradients into better weights.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/spec/experiment.h"
#include "train/network/network.h"
#include "train/run/muon.h"
#include "train/run/optimizer_math.h"

namespace ds {

// The floats that the optimiser keeps for each weight, averages included.
int FloatsPerWeight(const OptimizerConfig& config);

class Optimizer {
 public:
  // `network` must outlive it.
  Optimizer(const OptimizerConfig& config, Network& network, Device device);

  // Its own dials. `step` counts from 1.
  Dials DialsAt(double rate, int64_t step) const;

  // Applies and clears the gradients and the statistics, which are sums over
  // so many ranks. `tally`, on the device, has the dials and may say that the
  // step is bad; then nothing changes.
  void Step(const Tally* tally, int ranks = 1);

  // The weights to deploy, flat: their averages, if those are kept.
  std::vector<float> Result() const;

  // The regulariser's part of the loss.
  double Penalty() const;

  // All else that a checkpoint must keep. Restore expects the network to have
  // been made from Result().
  Weights State() const;
  absl::Status Restore(const Weights& state);

 private:
  template <typename Rule>
  void Apply(const Rule& rule, int64_t first, int64_t end, const Tally* tally);

  int64_t RegularizedEnd() const;

  const OptimizerConfig config_;
  Network& network_;
  const Device device_;
  Buffer<float> slots_;
  Buffer<float> averages_;  // The weights themselves, if none are kept.
  std::optional<Muon> muon_;
};

}  // namespace ds
