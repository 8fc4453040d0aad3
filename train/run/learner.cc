#include "train/run/learner.h"

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/text.h"
#include "train/compute/launch.h"

namespace ds {
namespace {

constexpr char kLossState[] = "loss_state";
constexpr char kTally[] = "tally";

// The share of a batch's statistics in the running ones. Keras's 0.01 would
// leave them a hundred steps behind weights that still change fast, so they
// cover about the last tenth of the steps until that is longer.
double MomentumAt(int64_t step) { return std::max(0.01, 10.0 / (step + 9)); }

Array ListOf(std::vector<float> values) {
  return {{std::ssize(values)}, std::move(values)};
}

}  // namespace

Freezing FreezingOf(const Experiment& experiment) {
  return {experiment.backbone.frozen_blocks,
          experiment.backbone.frozen_batch_norm};
}

Learner::Learner(const Experiment& experiment, Model model, Device device,
                 int slice)
    : model_(std::move(model)),
      device_(device),
      slice_(slice),
      network_(model_.graph, std::exchange(model_.weights, {}), device,
               FreezingOf(experiment)),
      loss_(MakeLoss(model_, device)),
      optimizer_(experiment.training.optimizer, network_, device),
      tally_(device, 1),
      batch_targets_(device, 1) {}

void Learner::Step(const Batch& batch, double rate, int64_t step) {
  for (bool done = false; !done;) {
    try {
      AddGradients(batch, step);
      done = true;
    } catch (const std::exception& error) {
      if (slice_ == 1 || !IsOutOfMemory(error)) throw;
      slice_ = (slice_ + 1) / 2;
      Notice("Memory ran out: from here on, batches go through {} at a time.",
             Counted(slice_, "image"));
      DropGradients();
    }
  }
  ForEach(device_, 1, TallyStep{tally_.data()});
  optimizer_.Step(rate, step, tally_.data());
}

void Learner::DropGradients() {
  network_.gradients().Upload(std::vector<float>(network_.gradients().size()));
  Tally tally = ReadTally();
  tally.step = {};
  tally_.Upload({&tally, 1});
}

void Learner::AddGradients(const Batch& batch, int64_t step) {
  const Numbers values = {batch.values.data(), batch.precision};
  const int64_t image_floats = batch.size.Area() * model_.input.channels;
  batch_targets_.Upload({&batch.whole_targets, 1});
  const int size = batch.count();
  const int slices = (size + slice_ - 1) / slice_;
  for (int slice = 0; slice < slices; ++slice) {
    const int first = size * slice / slices;
    const int count = size * (slice + 1) / slices - first;
    const float share = 1.f * count / batch.whole_images;

    const std::span heads =
        network_.Forward({values.From(image_floats * first).data, count,
                          batch.size, batch.precision},
                         1 - std::pow(1 - MomentumAt(step), share));
    loss_->Compute(heads,
                   {batch.size, count, batch.images.data() + first,
                    batch.targets.data(), share, batch_targets_.data()},
                   &tally_.data()->step);
    network_.Backward();
  }
}

void Learner::EndEpoch(int epoch) {
  loss_->EndEpoch(epoch);
  tally_.Upload(std::vector<Tally>(1));
}

Model Learner::Snapshot() const {
  Model model = model_;
  model.weights = network_.layout().Unflatten(optimizer_.Result());
  return model;
}

Weights Learner::State() const {
  const Tally tally = ReadTally();
  Weights state = optimizer_.State();
  state[kLossState] = ListOf(loss_->State());
  state[kTally] =
      ListOf({tally.total[0], tally.total[1], tally.total[2], tally.total[3],
              1.f * tally.steps, 1.f * tally.skipped_steps});
  return state;
}

absl::Status Learner::Restore(const Weights& state) {
  const auto has = [&](const char* name, size_t size) {
    return state.contains(name) && state.at(name).values.size() == size;
  };
  if (!has(kLossState, loss_->State().size()) || !has(kTally, 6)) {
    return BadInput({}, "the checkpoint was made with another loss");
  }
  loss_->Restore(state.at(kLossState).values);
  const std::vector<float>& kept = state.at(kTally).values;
  tally_.Upload(std::vector{Tally{.total = {kept[0], kept[1], kept[2], kept[3]},
                                  .steps = static_cast<int>(kept[4]),
                                  .skipped_steps = static_cast<int>(kept[5])}});
  return optimizer_.Restore(state);
}

}  // namespace ds
