#include "train/run/learner.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "train/compute/launch.h"
#include "train/detectors/loss_on_host.h"
#include "train/ranks/voice.h"

namespace ds {
namespace {

constexpr char kLossState[] = "loss_state";
constexpr char kLossScale[] = "loss_scale";
constexpr char kTally[] = "tally";

// Enough to overlap most of the traffic with the backward pass, and few enough
// that each is large beside a sum's latency.
constexpr int kBuckets = 8;

// The share of a batch's statistics in the running ones. Keras's 0.01 would
// leave them a hundred steps behind weights that still change fast, so they
// cover about the last tenth of the steps until that is longer.
double MomentumAt(int64_t step) { return std::max(0.01, 10.0 / (step + 9)); }

// Weights move as a random walk does, so at half the rate a pool four times as
// long is as true of them. It stays shorter than the running statistics' reach.
double PaceAt(double rate, double peak_rate, int64_t step) {
  const double level = rate < peak_rate ? rate / peak_rate : 1;
  return std::max(level * level, MomentumAt(step));
}

Array ListOf(std::vector<float> values) {
  return {{std::ssize(values)}, std::move(values)};
}

// A count that a checkpoint keeps as a float, which may be any.
int CountOf(float value) { return std::fmin(std::fmax(value, 0.f), 1e9f); }

// T is made of floats alone.
template <typename T>
std::span<float> FloatsIn(std::span<T> values) {
  return {reinterpret_cast<float*>(values.data()),
          values.size_bytes() / sizeof(float)};
}

Replays::Key KeyOf(const Batch& batch) {
  const auto address = [](const auto& buffer) {
    return reinterpret_cast<int64_t>(buffer.data());
  };
  return {batch.size.Area(),     batch.size.width,      batch.count(),
          batch.whole_images,    address(batch.values), address(batch.images),
          address(batch.targets)};
}

}  // namespace

Freezing FreezingOf(const Experiment& experiment) {
  return {experiment.backbone.frozen_blocks,
          experiment.backbone.frozen_batch_norm,
          std::holds_alternative<DsnetConfig>(experiment.detector)};
}

Learner::Learner(const Experiment& experiment, Model model, Device device,
                 int slice, Ranks ranks)
    : model_(std::move(model)),
      device_(device),
      ranks_(std::move(ranks)),
      peak_rate_(experiment.training.schedule.max_rate),
      slice_(slice),
      network_(model_.graph, std::exchange(model_.weights, {}), device,
               FreezingOf(experiment)),
      loss_(MakeLoss(model_, device.For(Work::kLoss))),
      optimizer_(experiment.training.optimizer, network_, device),
      tally_(
          device,
          std::vector{Tally{.scale = {ScalesLoss() ? LossScale::kFirst : 1}}}),
      epoch_sums_(device, loss_->EpochSums().size()),
      step_sums_(device, 1 + epoch_sums_.size()),
      replays_(device.For(Work::kLaunch).For(Work::kLoss).cuda) {}

void Learner::Step(const Batch& batch, double rate, int64_t step) {
  Dials dials = optimizer_.DialsAt(rate, step);
  dials.momentum = MomentumAt(step);
  dials.pace = PaceAt(rate, peak_rate_, step);
  dials.batch_targets = batch.whole_targets;
  ForEach(device_, 1, SetDials{dials, tally_.data()});

  const int64_t kernels_end = sent_from_ = network_.layout().kernels_end;
  const int first_slice = slice_;
  for (bool done = false; !done;) {
    try {
      // A recording that fails has sent nothing, and the work then runs again.
      replays_.Run(KeyOf(batch), [&, unsent = sent_from_] {
        sent_from_ = unsent;
        Learn(batch);
      });
      done = true;
    } catch (const std::exception& error) {
      if (std::min(slice_, batch.count()) == 1 || sent_from_ < 0 ||
          !IsOutOfMemory(error)) {
        // They write to memory that is about to be freed.
        ranks_.WaitForSums();
        throw;
      }
      ShrinkSlices(batch);
    }
  }
  if (slice_ == first_slice) return;
  replays_.Forget();
  network_.StartOver(kernels_end);
}

// What has gone to the other ranks was complete, so it stands, and the next try
// leaves it out. The others therefore see each bucket once, as always.
void Learner::ShrinkSlices(const Batch& batch) {
  slice_ = (std::min(slice_, batch.count()) + 1) / 2;
  Warn("Memory ran out: from here on, batches go through {} at a time.",
       Counted(slice_, "image"));
  network_.StartOver(sent_from_);
  replays_.Forget();
  StartZeroing(device_, step_sums_.data(), step_sums_.span().size_bytes());
}

void Learner::Learn(const Batch& batch) {
  const int64_t bucket = network_.layout().kernels_end / kBuckets;
  int64_t bucket_end = sent_from_;
  const auto send_full_bucket = [&](int64_t done_from, Sidelines& sidelines) {
    if (done_from == 0 || bucket_end - done_from <= bucket) return;
    bucket_end = done_from;
    sidelines.Join();
    replays_.Aside([this, done_from] { SumKernelGradientsFrom(done_from); });
  };
  const bool is_alone = ranks_.IsAlone();
  const int64_t size = batch.count();
  const int slices = (size - 1) / slice_ + 1;
  for (int slice = 0; slice < slices; ++slice) {
    const int first = size * slice / slices;
    AddGradients(batch, first, size * (slice + 1) / slices - first,
                 is_alone || slice + 1 < slices ? Network::OnKernelsDone()
                                                : send_full_bucket);
  }
  // The sums stay outside the graph, where Torch watches them for a lost rank.
  is_alone ? SumTheRest() : replays_.Aside([this] { SumTheRest(); });
  Update();
}

void Learner::AddGradients(const Batch& batch, int first, int count,
                           const Network::OnKernelsDone& on_kernels_done) {
  const Numbers values = Numbers{batch.values.data(), batch.precision}.From(
      first * batch.size.Area() * model_.input.channels);
  const std::span heads =
      network_.Forward({values.data, count, batch.size, batch.precision},
                       batch.whole_images, &tally_.data()->dials.pace);
  const LossInput input = {.input = batch.size,
                           .image_count = count,
                           .images = batch.images.data() + first,
                           .targets = batch.targets.data(),
                           .image_share = 1.f * count / batch.whole_images,
                           .batch_targets = &tally_.data()->dials.batch_targets,
                           .epoch_sums = step_sums_.data() + 1,
                           .most_targets = static_cast<int>(
                               batch.targets.size() / batch.images.size())};
  if (device_.IsOnHost(Work::kLoss)) {
    ComputeOnHost(*loss_, device_, heads, input, step_sums_.data());
  } else {
    loss_->Compute(heads, input, step_sums_.data());
  }
  network_.Backward(ScalesLoss() ? &tally_.data()->scale.factor : nullptr,
                    on_kernels_done);
}

void Learner::SumKernelGradientsFrom(int64_t first) {
  ranks_.StartSum(
      network_.gradients().span().subspan(first, sent_from_ - first));
  sent_from_ = first;
}

void Learner::SumTheRest() {
  const std::span gradients = network_.gradients().span();
  const std::span first_kernels = gradients.first(sent_from_);
  sent_from_ = -1;
  for (const std::span<float> values :
       {first_kernels, gradients.subspan(network_.layout().kernels_end),
        FloatsIn(network_.statistics().sums.span()),
        FloatsIn(step_sums_.span())}) {
    ranks_.StartSum(values);
  }
  ranks_.WaitForSums();
}

void Learner::Update() {
  Tally* const tally = tally_.data();
  const Buffer<float>& gradients = network_.gradients();
  static_assert(FlatLayout::kAlignment % InspectGradients::kRun == 0);
  SumEach(device_, 1, gradients.size() / InspectGradients::kRun,
          InspectGradients{gradients.data(), &tally->scale}, &tally->strays);
  ForEach(device_, 1, TallyStep{tally, step_sums_.data(), ScalesLoss()});
  ForEach(device_, std::ssize(epoch_sums_),
          KeepEpochSums{tally, step_sums_.data() + 1, epoch_sums_.data()});
  optimizer_.Step(tally, ranks_.count());
}

// The loss may be on the host while the step is on a card.
void Learner::HandEpochSumsToLoss() const {
  CopyBytes(device_, loss_->EpochSums().data(), epoch_sums_.data(),
            epoch_sums_.span().size_bytes());
}

void Learner::TakeEpochSumsFromLoss() {
  CopyBytes(device_, epoch_sums_.data(), loss_->EpochSums().data(),
            epoch_sums_.span().size_bytes());
}

void Learner::EndEpoch(int epoch) {
  HandEpochSumsToLoss();
  loss_->EndEpoch(epoch);
  TakeEpochSumsFromLoss();
  const Tally ended = ReadTally();
  tally_.Upload(std::vector{
      Tally{.skipped_steps = ended.steps == 0 ? ended.skipped_steps : 0,
            .scale = ended.scale}});
}

Model Learner::Snapshot() const {
  Model model = model_;
  model.weights = network_.layout().Unflatten(optimizer_.Result());
  return model;
}

Weights Learner::State() const {
  const Tally tally = ReadTally();
  Weights state = optimizer_.State();
  HandEpochSumsToLoss();
  state[kLossState] = ListOf(loss_->State());
  state[kTally] =
      ListOf({tally.total[0], tally.total[1], tally.total[2], tally.total[3],
              1.f * tally.steps, 1.f * tally.skipped_steps});
  if (ScalesLoss()) {
    state[kLossScale] =
        ListOf({tally.scale.factor, 1.f * tally.scale.calm_steps});
  }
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
  TakeEpochSumsFromLoss();
  const std::vector<float>& kept = state.at(kTally).values;
  Tally tally = {.total = {kept[0], kept[1], kept[2], kept[3]},
                 .steps = CountOf(kept[4]),
                 .skipped_steps = CountOf(kept[5]),
                 .scale = ReadTally().scale};
  if (ScalesLoss() && has(kLossScale, 2)) {
    const std::vector<float>& scale = state.at(kLossScale).values;
    tally.scale = {
        std::fmin(std::fmax(scale[0], LossScale::kLeast), LossScale::kMost),
        CountOf(scale[1])};
  }
  tally_.Upload({&tally, 1});
  return optimizer_.Restore(state);
}

}  // namespace ds
