#include "train/data/loader.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "base/random.h"
#include "train/data/augment.h"

namespace ds {
namespace {

// Keys that keep the streams of random numbers apart.
enum Stream : uint64_t { kOrder, kSize, kPlan };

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

Size DrawSize(const Experiment& experiment, const std::vector<Size>& sizes,
              uint64_t step) {
  if (sizes.size() == 1) return sizes.front();
  const int period =
      std::get<JitterAugmentation>(experiment.augmentation).reshape_period;
  return sizes[Random({experiment.seed, kSize, step / period})
                   .Below(std::ssize(sizes))];
}

// False if one of the plan's images is unreadable.
absl::StatusOr<bool> Render(const Plan& plan, const TrainingInput& input,
                            ImageCache& cache, int width, float* canvas) {
  for (const Tile& tile : plan.tiles) {
    ASSIGN_OR_RETURN(const auto pixels, cache.Get(tile.sample));
    if (pixels == nullptr) return false;
    RenderTile(tile, *input.training.samples[tile.sample].size(), *pixels,
               input.experiment.input, width, canvas);
  }
  return true;
}

}  // namespace

int64_t StepsPerEpoch(const TrainingInput& input) {
  const int batch_size = input.experiment.training.batch_size;
  return (std::ssize(input.training.samples) + batch_size - 1) / batch_size;
}

Loader::Loader(const TrainingInput& input, int64_t cache_bytes,
               int64_t first_step)
    : input_(input),
      sizes_(InputSizes(input.experiment)),
      cache_(input.experiment, input.training, cache_bytes),
      next_step_(first_step) {
  StartAhead();
}

absl::StatusOr<const Batch*> Loader::Next() {
  RETURN_IF_ERROR(filling_.get());
  std::swap(current_, ahead_);
  StartAhead();
  return &current_;
}

void Loader::StartAhead() {
  filling_ = std::async(std::launch::async, [this, step = next_step_++] {
    return Fill(step, ahead_);
  });
}

absl::Status Loader::Fill(int64_t step, Batch& batch) {
  const Experiment& experiment = input_.experiment;
  const int count = experiment.training.batch_size;
  const int64_t epoch = step / StepsPerEpoch(input_);
  if (std::exchange(ordered_epoch_, epoch) != epoch)
    order_ = DrawOrder(input_, epoch);
  batch.size = DrawSize(experiment, sizes_, step);
  const int64_t image_floats = batch.size.Area() * experiment.input.channels;
  batch.values.resize(count * image_floats);

  std::vector<Plan> plans(count);
  RETURN_IF_ERROR(TryParallelFor(count, [&](size_t i) -> absl::Status {
    const uint64_t index = step % StepsPerEpoch(input_) * count + i;
    Random random(
        {experiment.seed, kPlan, static_cast<uint64_t>(epoch), index});
    int sample = order_[index % order_.size()];
    // Another image stands in for one that is unreadable.
    for (size_t tries = 0; tries < 100; ++tries) {
      plans[i] =
          DrawPlan(experiment, input_.training, sample, batch.size, random);
      ASSIGN_OR_RETURN(const bool done,
                       Render(plans[i], input_, cache_, batch.size.width,
                              &batch.values[i * image_floats]));
      if (done) return absl::OkStatus();
      sample = random.Below(std::ssize(order_));
    }
    return BadInput({input_.training.root}, "no training image can be read");
  }));

  batch.images.clear();
  batch.targets.clear();
  for (const auto& [tiles, targets] : plans) {
    const int source = input_.source_of[tiles.front().sample];
    batch.images.push_back({.first = static_cast<int>(batch.targets.size()),
                            .count = static_cast<int>(targets.size()),
                            .weight = experiment.data.training[source].weight});
    batch.targets.insert(batch.targets.end(), targets.begin(), targets.end());
  }
  return absl::OkStatus();
}

}  // namespace ds
