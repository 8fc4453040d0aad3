// A model that is being trained: its network, its loss and its optimiser.
#pragma once

#include <memory>

#include "train/compute/replays.h"
#include "train/data/batch.h"
#include "train/detectors/detector.h"
#include "train/ranks/ranks.h"
#include "train/run/optimizer.h"

namespace ds {

Freezing FreezingOf(const Experiment& experiment);

// The learners of all ranks take each step together, and stay equal to the bit.
// No other call involves the ranks.
class Learner {
 public:
  // This rank's images go through the network `slice` at a time.
  Learner(const Experiment& experiment, Model model, Device device, int slice,
          Ranks ranks = {});

  // Forward, loss, backward with its sums over the ranks, and update. On a card
  // it only queues them, as a graph. `step` counts from 1. If memory runs out,
  // it tries again with smaller slices, and keeps to those; other ranks notice
  // only the delay.
  void Step(const Batch& batch, double rate, int64_t step);

  int slice() const { return slice_; }
  bool UsesGraphs() const { return replays_.HasRecordings(); }

  // The steps since the epoch began. Waits for the device.
  Tally ReadTally() const { return tally_.Download().front(); }

  double Penalty() const { return optimizer_.Penalty(); }

  // An epoch without a good step leaves its bad ones to the next, so that they
  // add up where epochs are short.
  void EndEpoch(int epoch);

  // With the weights to deploy.
  Model Snapshot() const;

  // All else that a checkpoint must keep. Restore expects the learner to have
  // been made from the snapshot that goes with it, with any number of ranks and
  // in any precision.
  Weights State() const;
  absl::Status Restore(const Weights& state);

 private:
  bool ScalesLoss() const { return device_.precision == Precision::kFloat16; }

  void Learn(const Batch& batch);
  void AddGradients(const Batch& batch, int first, int count,
                    const Network::OnKernelsDone& on_kernels_done);
  void SumKernelGradientsFrom(int64_t first);
  void SumTheRest();
  void Update();
  void ShrinkSlices(const Batch& batch);
  void HandEpochSumsToLoss() const;
  void TakeEpochSumsFromLoss();

  Model model_;  // Without its weights.
  const Device device_;
  const Ranks ranks_;
  const double peak_rate_;
  int slice_;
  Network network_;
  std::unique_ptr<Loss> loss_;
  Optimizer optimizer_;
  Buffer<Tally> tally_;
  Buffer<Sums> epoch_sums_;  // The loss's own.
  Buffer<Sums> step_sums_;   // The loss's terms, and then its own.
  // In the step under way, gradients of kernels from here on have gone to the
  // other ranks. At -1 everything has.
  int64_t sent_from_ = 0;
  Replays replays_;
};

}  // namespace ds
