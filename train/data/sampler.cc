#include "train/data/sampler.h"

#include <algorithm>
#include <numeric>

#include "train/data/loader.h"

namespace ds {
namespace {

// Keys that keep the streams of random numbers apart.
enum Key : uint64_t { kOrder, kSize, kPlan, kMosaic };

std::vector<int> DrawOrder(const TrainingInput& input, uint64_t epoch) {
  Random random({input.experiment.seed, kOrder, epoch});
  std::vector<int> order(input.training.samples.size());
  std::iota(order.begin(), order.end(), 0);
  random.Shuffle(order);
  if (!input.experiment.data.sample_sources_evenly) return order;

  std::vector<std::vector<int>> sources(input.experiment.data.training.size());
  for (const int sample : order)
    sources[input.source_of[sample]].push_back(sample);
  std::erase(sources, std::vector<int>());
  for (size_t i = 0; i < order.size(); ++i) {
    const std::vector<int>& source = sources[i % sources.size()];
    order[i] = source[i / sources.size() % source.size()];
  }
  return order;
}

}  // namespace

int MosaicMemory(const Experiment& experiment) {
  constexpr int kLeastSteps = 8;
  constexpr int kLeastImages = 256;
  if (!HasMosaics(experiment)) return 0;
  return std::max(kLeastSteps, kLeastImages / experiment.training.batch_size);
}

Sampler::Sampler(const TrainingInput& input, int64_t first_step)
    : input_(input), sizes_(InputSizes(input.experiment)), step_(first_step) {
  for (int age = MosaicMemory(input.experiment); age > 0; --age)
    earlier_.push_back(SamplesOf(first_step - age));
}

StepDraws Sampler::Next(double by_clock) {
  const uint64_t seed = input_.experiment.seed;
  const uint64_t step = step_++;
  std::vector<int> samples = SamplesOf(step);
  const double progress = std::max(
      by_clock,
      1.0 * step / (StepsPerEpoch(input_) * input_.experiment.training.epochs));
  StepDraws draws = {progress, SizeOf(step, progress)};
  for (size_t place = 0; place < samples.size(); ++place) {
    TileSamples tiles = {samples[place]};
    Random random({seed, kMosaic, step, place});
    // Each from its own part of the memory, so that they differ.
    for (int tile = 1; tile < kMostTiles && !earlier_.empty(); ++tile) {
      const int first = earlier_.size() * (tile - 1) / (kMostTiles - 1);
      const int end = earlier_.size() * tile / (kMostTiles - 1);
      tiles[tile] = earlier_[first + random.Below(end - first)][place];
    }
    draws.places.push_back({tiles, Random({seed, kPlan, step, place})});
  }
  earlier_.push_back(std::move(samples));
  earlier_.pop_front();
  return draws;
}

std::vector<int> Sampler::SamplesOf(int64_t step) {
  const int64_t period = StepsPerEpoch(input_);
  const int64_t within = (step % period + period) % period;
  const int64_t epoch = (step - within) / period;
  if (std::exchange(ordered_epoch_, epoch) != epoch || order_.empty())
    order_ = DrawOrder(input_, epoch);
  std::vector<int> samples(input_.experiment.training.batch_size);
  for (size_t place = 0; place < samples.size(); ++place)
    samples[place] = order_[(within * samples.size() + place) % order_.size()];
  return samples;
}

Size Sampler::SizeOf(int64_t step, double progress) const {
  if (sizes_.size() == 1) return sizes_.front();
  const Experiment& experiment = input_.experiment;
  if (const auto* crops =
          std::get_if<CropAugmentation>(&experiment.augmentation))
    return sizes_[progress >= crops->small_share];
  const uint64_t period =
      std::get<JitterAugmentation>(experiment.augmentation).reshape_period;
  return sizes_[Random({experiment.seed, kSize, step / period})
                    .Below(std::ssize(sizes_))];
}

}  // namespace ds
