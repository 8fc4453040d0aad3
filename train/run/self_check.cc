#include "train/run/self_check.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/random.h"
#include "train/compute/check.h"
#include "train/compute/launch.h"
#include "train/run/learner.h"

namespace ds {
namespace {

constexpr Size kSize = {128, 96};
constexpr int kImages = 2;
constexpr int kTargets = 4;  // In an image, at most.

using Results = std::vector<float>;

std::vector<float> Noise(size_t count, uint64_t seed) {
  Random random({seed});
  std::vector<float> values(count);
  for (float& value : values) value = random.Uniform(-2, 2);
  return values;
}

void Append(Results& results, std::span<const float> more) {
  results.append_range(more);
}

Batch EmptyBatch(const Model& model, Device device) {
  const size_t values = kImages * kSize.Area() * model.input.channels;
  return {.size = kSize,
          .shown = std::vector<BatchImage>(kImages),
          .whole_images = kImages,
          .values = {device, values * sizeof(float)},
          .images = {device, kImages},
          .targets = {device, kImages * kTargets}};
}

void Fill(Batch& batch, const Model& model, uint64_t seed) {
  const std::vector<float> values =
      Noise(batch.values.size() / sizeof(float), seed);
  batch.values.Upload(std::as_bytes(std::span(values)));
  Random random({seed});
  std::vector<ImageTargets> images;
  std::vector<Target> targets;
  for (int image = 0; image < kImages; ++image) {
    images.push_back({static_cast<int>(targets.size()),
                      kTargets - static_cast<int>((seed + image) % 3)});
    for (int i = 0; i < images.back().count; ++i) {
      const float x = random.Uniform(0, kSize.width / 2.f);
      const float y = random.Uniform(0, kSize.height / 2.f);
      const float side = random.Uniform(12, kSize.height / 2.f);
      targets.push_back({{x, y, x + 1.3f * side, y + side},
                         static_cast<int>(i % model.classes.size())});
    }
  }
  batch.images.Upload(images);
  batch.targets.Upload(targets);
  batch.whole_targets = targets.size();
}

// The heads' gradients, or else the loss's terms and what it keeps.
Results TryLoss(const Model& model, Device device, bool gradients) {
  Batch batch = EmptyBatch(model, device);
  Fill(batch, model, 0);
  const std::vector<Size> sizes = model.graph.SizesFor(kSize);
  std::vector<Head> heads;
  std::vector<std::array<Buffer<float>, 2>> buffers;
  for (const NodeId output : model.graph.outputs) {
    Head& head = heads.emplace_back(Head{
        .grid = sizes[output], .channels = model.graph.nodes[output].channels});
    const size_t count = head.Offset(kImages, 0);
    buffers.push_back({{{device, Noise(count, output)}, {device, count}}});
    head.values = buffers.back()[0].data();
    head.gradients = buffers.back()[1].data();
  }
  const Buffer<Sums> sums(device, 1);
  const std::unique_ptr<Loss> loss = MakeLoss(model, device);
  loss->Compute(heads,
                {.input = kSize,
                 .image_count = kImages,
                 .images = batch.images.data(),
                 .targets = batch.targets.data(),
                 .epoch_sums = loss->EpochSums().data(),
                 .most_targets = kTargets},
                sums.data());
  Results results;
  if (!gradients) {
    Append(results, sums.Download()[0]);
    Append(results, loss->State());
  }
  for (const auto& pair : buffers) {
    if (gradients) Append(results, pair[1].Download());
  }
  return results;
}

// Without convolutions, whose rounding would blur the comparison. The slice has
// channels that cannot be read eight at a time.
Results TryLayers(Device device) {
  constexpr int kChannels = 16;
  constexpr Size kPlane = {40, 24};
  GraphBuilder net(kChannels);
  const NodeId mish = net.BatchNorm("a", net.kInput, Activation::kMish);
  const NodeId odd =
      net.BatchNorm("b", net.Slice(mish, 3, 11), Activation::kMish);
  const NodeId leaky = net.BatchNorm("c", mish, Activation::kLeakyRelu);
  const NodeId pooled = net.Upsample(net.MaxPool(leaky, 3, 2));
  const NodeId sum = net.Add("d", {pooled, mish}, Activation::kRelu);
  const NodeId joined = net.Concat({sum, leaky});
  const Graph graph = std::move(net).Finish({odd, joined});
  Network network(graph, RandomWeights(graph, 0), device);
  const Buffer<float> input(device,
                            Noise(kImages * kPlane.Area() * kChannels, 0));
  Results results;
  for (const Head& head :
       network.Forward({input.data(), kImages, kPlane}, kImages)) {
    const size_t count = head.Offset(kImages, 0);
    CopyBytes(device, head.gradients, Noise(count, 1).data(),
              count * sizeof(float));
    Append(results, Download(device, head.values, count));
  }
  network.Backward();
  Append(results, network.gradients().Download());
  return results;
}

std::vector<float> Minus(std::vector<float> a, std::span<const float> b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

// What two updates do to the weights, their narrow copy and their averages.
Results TryUpdate(const OptimizerConfig& config, Device device) {
  GraphBuilder net(8);
  const NodeId unit = net.Unit("a", net.kInput, 16, 3, 1, Activation::kRelu);
  const NodeId head = net.Conv("b", unit, 5, 1, 1, /*bias=*/true);
  const Graph graph = std::move(net).Finish({head});
  Network network(graph, RandomWeights(graph, 0), device);
  Optimizer optimizer(config, network, device);
  const std::vector<float> start = network.weights().Download();
  for (const int step : {1, 2}) {
    Tally tally = {.dials = optimizer.DialsAt(0.1, step)};
    tally.dials.momentum = 0.5;
    network.gradients().Upload(Noise(network.gradients().size(), step));
    Buffer<ChannelSums>& sums = network.statistics().sums;
    sums.Upload(
        std::vector<ChannelSums>(sums.size(), {.drift = 0.5, .spread = 2}));
    optimizer.Step(Buffer<Tally>(device, std::vector{tally}).data());
  }
  Results results = Minus(optimizer.Result(), start);
  Append(
      results,
      Minus(Download(device, network.narrow_weights(), start.size()), start));
  return results;
}

// What a good step leaves behind, and then one whose last gradient overflows.
Results TryTally(Device device) {
  constexpr int kRuns = 300;
  const Buffer<Tally> tallies(device, std::vector{Tally{.scale = {4}}});
  Tally* const tally = tallies.data();
  const Buffer<Sums> epoch(device, 1);
  Results results;
  for (const float last : {1.f, std::numeric_limits<float>::infinity()}) {
    std::vector<float> values(kRuns * InspectGradients::kRun, 1.f);
    values.back() = last;
    const Buffer<float> gradients(device, values);
    const Buffer<Sums> sums(device, std::vector<Sums>(2, Sums{1, 2, 3, 4}));
    ForEach(device, 1, SetDials{Dials{.rate = 3}, tally});
    SumEach(device, 1, kRuns, InspectGradients{gradients.data(), &tally->scale},
            &tally->strays);
    ForEach(device, 1, TallyStep{tally, sums.data(), /*scales=*/true});
    ForEach(device, 1, KeepEpochSums{tally, sums.data() + 1, epoch.data()});
    const Tally after = tallies.Download()[0];
    Append(results, after.total);
    Append(results, Sums{gradients.Download()[0], after.dials.rate,
                         after.scale.factor, 1.f * after.step_is_good});
  }
  Append(results, epoch.Download()[0]);
  return results;
}

struct Course {
  Sums loss;
  std::vector<float> change;  // Of the weights.
};

// One step is launched, one recorded and one replayed, each on other images.
// Only the last moves the weights: a difference in their last bit would grow
// from step to step.
Course TrySteps(const Experiment& experiment, const Model& model,
                Device device) {
  Learner learner(experiment, model, device, kImages);
  Batch batch = EmptyBatch(model, device);
  for (const int step : {1, 2, 3}) {
    Fill(batch, model, step);
    learner.Step(batch, step == 3 ? 1e-3 : 0, step);
  }
  Course course = {learner.ReadTally().total};
  const Model after = learner.Snapshot();
  for (const auto& [name, array] : after.weights) {
    if (name.ends_with("/kernel"))
      Append(course.change, Minus(array.values, model.weights.at(name).values));
  }
  return course;
}

absl::Status CheckGraphs(const Experiment& experiment, const Model& model,
                         Device device) {
  if (!device.For(Work::kLaunch).For(Work::kLoss).IsLikeCard())
    return absl::OkStatus();
  Device without = device;
  without.on_host[std::to_underlying(Work::kLaunch)] = true;
  TuneConvolutions(false);  // The run has no use for these shapes.
  const Course want = TrySteps(experiment, model, without);
  const Course got = TrySteps(experiment, model, device);
  TuneConvolutions(true);
  // cuDNN adds gradients in any order, and Adam magnifies the smallest of them.
  const double loss = RelativeError(got.loss, want.loss);
  const double change = RelativeError(got.change, want.change);
  if (loss < 0.01 && change < 0.3) return absl::OkStatus();
  return WithHint(
      CannotRun(
          "steps differ on this card when they run as a CUDA graph: their "
          "loss by {:.2g}% and their update by {:.2g}%",
          100 * loss, 100 * change),
      "--on-host launch does without graphs");
}

}  // namespace

absl::Status CheckSteps(const Experiment& experiment, const Model& model,
                        Device device) {
  for (const bool gradients : {false, true}) {
    RETURN_IF_ERROR(CheckOnHost(
        device, Work::kLoss,
        [&](Device on) { return TryLoss(model, on, gradients); }, 0.01));
  }
  RETURN_IF_ERROR(CheckOnHost(device, "the layers' kernels", TryLayers, 0.02));
  RETURN_IF_ERROR(CheckOnHost(
      device, "the optimiser's kernels",
      [&](Device on) { return TryUpdate(experiment.training.optimizer, on); },
      0.02));
  RETURN_IF_ERROR(
      CheckOnHost(device, "the kernels that judge a step", TryTally, 1e-5));
  RETURN_IF_ERROR(CheckDecoder(model, device));
  return CheckGraphs(experiment, model, device);
}

}  // namespace ds
