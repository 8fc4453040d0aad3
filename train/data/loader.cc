#include "train/data/loader.h"

#include <algorithm>
#include <future>
#include <numeric>

#include "base/parallel.h"
#include "base/random.h"
#include "train/data/augment.h"
#include "train/data/image_cache.h"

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

class Loader::Engine {
 public:
  Engine(const TrainingInput& input, const LoaderOptions& options)
      : input_(input),
        sizes_(InputSizes(input.experiment)),
        whole_(input.experiment.training.batch_size),
        first_(whole_ * options.rank / options.ranks),
        count_(whole_ * (options.rank + 1) / options.ranks - first_),
        cache_(input.experiment, input.training, options.cache_bytes),
        next_step_(options.first_step) {
    size_t most_objects = 1;
    for (const Sample& sample : input.training.samples)
      most_objects = std::max(most_objects, sample.objects.size());
    const size_t image_floats =
        std::ranges::max(sizes_, {}, &Size::Area).Area() *
        input.experiment.input.channels;
    batch_.whole_images = whole_;
    batch_.values = {options.device, count_ * image_floats * sizeof(float)};
    batch_.images = {options.device, static_cast<size_t>(count_)};
    batch_.targets = {options.device, count_ * kMostTiles * most_objects};
    StartAhead();
  }

  absl::StatusOr<const Batch*> Next() {
    RETURN_IF_ERROR(filling_.get());
    batch_.size = ahead_.size;
    batch_.whole_targets = ahead_.whole_targets;
    batch_.shown = ahead_.shown;
    std::vector<ImageTargets> images;
    std::vector<Target> targets;
    for (const BatchImage& image : batch_.shown) {
      const int source = input_.source_of[image.sample];
      images.push_back({static_cast<int>(targets.size()),
                        static_cast<int>(image.targets.size()),
                        input_.experiment.data.training[source].weight});
      targets.insert(targets.end(), image.targets.begin(), image.targets.end());
    }
    batch_.values.Upload(std::as_bytes(std::span(values_)));
    batch_.images.Upload(images);
    batch_.targets.Upload(targets);
    StartAhead();
    return &batch_;
  }

 private:
  void StartAhead() {
    filling_ = std::async(std::launch::async,
                          [this, step = next_step_++] { return Fill(step); });
  }

  absl::Status Fill(int64_t step) {
    const Experiment& experiment = input_.experiment;
    const uint64_t epoch = step / StepsPerEpoch(input_);
    if (std::exchange(ordered_epoch_, epoch) != epoch)
      order_ = DrawOrder(input_, epoch);
    const Size size = ahead_.size = DrawSize(experiment, sizes_, step);
    const int64_t image_floats = size.Area() * experiment.input.channels;
    values_.resize(count_ * image_floats);

    // Every rank plans the whole batch, to count its targets.
    std::vector<Random> randoms;
    std::vector<Plan> plans;
    ahead_.whole_targets = 0;
    for (int place = 0; place < whole_; ++place) {
      const uint64_t index = step % StepsPerEpoch(input_) * whole_ + place;
      randoms.push_back({experiment.seed, kPlan, epoch, index});
      plans.push_back(DrawPlan(experiment, input_.training,
                               order_[index % order_.size()], size,
                               randoms.back()));
      ahead_.whole_targets += plans.back().targets.size();
    }
    ahead_.shown.resize(count_);
    return TryParallelFor(count_, [&](size_t i) -> absl::Status {
      Plan& plan = plans[first_ + i];
      Random& random = randoms[first_ + i];
      const float share =
          1.f * plan.targets.size() / std::max(ahead_.whole_targets, 1);
      // Another image stands in for one that is unreadable.
      for (size_t tries = 0; tries < 100; ++tries) {
        ahead_.shown[i] = {plan.tiles.front().sample, plan.targets, share};
        ASSIGN_OR_RETURN(const bool done,
                         Render(plan, input_, cache_, size.width,
                                &values_[i * image_floats]));
        if (done) return absl::OkStatus();
        plan = DrawPlan(experiment, input_.training,
                        random.Below(std::ssize(order_)), size, random);
      }
      return BadInput({input_.training.root}, "no training image can be read");
    });
  }

  const TrainingInput& input_;
  const std::vector<Size> sizes_;
  const int whole_;
  const int first_;
  const int count_;
  ImageCache cache_;
  int64_t next_step_;
  uint64_t ordered_epoch_ = -1;
  std::vector<int> order_;
  Batch batch_;
  Batch ahead_;
  std::vector<float> values_;
  std::future<absl::Status> filling_;  // Last, so that it is joined first.
};

Loader::Loader(const TrainingInput& input, const LoaderOptions& options)
    : engine_(std::make_unique<Engine>(input, options)) {}

Loader::~Loader() = default;

absl::StatusOr<const Batch*> Loader::Next() { return engine_->Next(); }

}  // namespace ds
