// A model that is being trained: its network, its loss and its optimiser.
#pragma once

#include <memory>

#include "train/data/batch.h"
#include "train/detectors/detector.h"
#include "train/run/optimizer.h"

namespace ds {

Freezing FreezingOf(const Experiment& experiment);

class Learner {
 public:
  // Batches go through the network `slice` images at a time.
  Learner(const Experiment& experiment, Model model, Device device, int slice);

  // Forward, loss, backward and update. `step` counts from 1. If memory runs
  // out, it tries again with smaller slices, and keeps to those.
  void Step(const Batch& batch, double rate, int64_t step);

  int slice() const { return slice_; }

  // The steps since the epoch began. Waits for the device.
  Tally ReadTally() const { return tally_.Download().front(); }

  double Penalty() const { return optimizer_.Penalty(); }

  void EndEpoch(int epoch);

  // With the weights to deploy.
  Model Snapshot() const;

  // All else that a checkpoint must keep. Restore expects the learner to have
  // been made from the snapshot that goes with it.
  Weights State() const;
  absl::Status Restore(const Weights& state);

 private:
  void AddGradients(const Batch& batch, int64_t step);
  void DropGradients();

  Model model_;  // Without its weights.
  const Device device_;
  int slice_;
  Network network_;
  std::unique_ptr<Loss> loss_;
  Optimizer optimizer_;
  Buffer<Tally> tally_;
  Buffer<int> batch_targets_;
};

}  // namespace ds
