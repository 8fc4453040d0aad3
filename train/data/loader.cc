#include "train/data/loader.h"

#include <algorithm>
#include <future>

#include "base/parallel.h"
#include "train/data/image_cache.h"
#include "train/data/loader_memory.h"
#include "train/data/renderer.h"
#include "train/data/sampler.h"

namespace ds {
namespace {

// All of a batch that the host can make without the device.
struct Prepared {
  Size size;
  int whole_targets = 0;
  std::vector<BatchImage> shown;
  std::vector<Scene> scenes;
};

CacheBudget BudgetOf(const TrainingInput& input, const LoaderOptions& options,
                     int count) {
  const LoaderMemory memory =
      LoaderMemoryOf(input.experiment, input.training, count);
  const int64_t on_device =
      RendersOnDevice(options.device)
          ? std::min(options.card_cache_bytes, memory.all_images)
          : 0;
  // A recent image is shown three more times soon, any other once an epoch.
  const int64_t recent = std::clamp<int64_t>(
      memory.all_images - on_device - options.cache_bytes, 0,
      std::min(options.cache_bytes, memory.recent_images));
  return {.device_bytes = on_device,
          .host_bytes = options.cache_bytes - recent,
          .recent_bytes = recent,
          .recent_steps = MosaicMemory(input.experiment)};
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
        first_(FirstPlace(options.rank, options.ranks)),
        count_(FirstPlace(options.rank + 1, options.ranks) - first_),
        sampler_(input, options.first_step),
        cache_(input.experiment, input.training, options.device,
               BudgetOf(input, options, count_)),
        batch_(EmptyBatch(options.device)),
        renderer_(options.device, input.experiment.input),
        target_outbox_(options.device, Stream::kCompute) {
    DS_CHECK(count_ > 0);
    StartAhead(0);
  }

  absl::StatusOr<const Batch*> Next(double by_clock) {
    ASSIGN_OR_RETURN(Prepared prepared, ahead_.get());
    StartAhead(by_clock);
    batch_.size = prepared.size;
    batch_.whole_targets = prepared.whole_targets;
    batch_.shown = std::move(prepared.shown);
    RETURN_IF_ERROR(renderer_.Render(prepared.scenes, batch_.size,
                                     {batch_.values.data(), batch_.precision}));
    SendTargets();
    batch_.device_busy_s = renderer_.TakeWait() + target_outbox_.TakeWait();
    return &batch_;
  }

 private:
  int FirstPlace(int rank, int ranks) const {
    return int64_t{input_.experiment.training.batch_size} * rank / ranks;
  }

  Batch EmptyBatch(Device device) const {
    const Experiment& experiment = input_.experiment;
    const size_t count = count_;
    const Precision precision =
        device.ForBitDepth(experiment.input.bit_depth).InputPrecision();
    return {
        .whole_images = experiment.training.batch_size,
        .precision = precision,
        .values = {device, count * MostValues(experiment) * BytesOf(precision)},
        .images = {device, count},
        .targets = {device, count * MostTargets(experiment, input_.training)}};
  }

  void StartAhead(double by_clock) {
    ahead_ = std::async(std::launch::async,
                        [this, by_clock] { return Prepare(by_clock); });
  }

  absl::StatusOr<Prepared> Prepare(double by_clock) {
    const StepDraws draws = sampler_.Next(by_clock);
    Prepared prepared = {.size = draws.size,
                         .scenes = std::vector<Scene>(count_)};
    // Every rank plans the whole batch, to count its targets.
    std::vector<Plan> plans;
    plans.reserve(draws.places.size());
    for (const Draw& draw : draws.places) plans.push_back(PlanOf(draws, draw));
    RETURN_IF_ERROR(TryParallelFor(count_, [&](size_t i) -> absl::Status {
      ASSIGN_OR_RETURN(prepared.scenes[i], Load(draws, draws.places[first_ + i],
                                                plans[first_ + i]));
      return absl::OkStatus();
    }));
    for (const Plan& plan : plans)
      prepared.whole_targets += plan.targets.size();
    std::vector<int> samples;
    for (Plan& plan : std::span(plans).subspan(first_, count_)) {
      samples.push_back(plan.tiles[0].sample);
      prepared.shown.push_back({samples.back(), std::move(plan.targets)});
    }
    cache_.Remember(samples);
    return prepared;
  }

  Plan PlanOf(const StepDraws& draws, Draw draw) const {
    return DrawPlan(input_.experiment, input_.training, draw.samples,
                    draws.size, draw.random, draws.progress);
  }

  // Another sample stands in for one that is unreadable, which changes `plan`.
  absl::StatusOr<Scene> Load(const StepDraws& draws, Draw draw, Plan& plan) {
    const std::vector<Sample>& samples = input_.training.samples;
    for (int tries = 0; tries < 100; ++tries) {
      Scene scene;
      for (const Tile& tile : plan.tiles) {
        ASSIGN_OR_RETURN(auto pixels, cache_.Get(tile.sample));
        if (pixels == nullptr) break;
        scene.push_back(
            {tile, *samples[tile.sample].size(), std::move(pixels)});
      }
      if (scene.size() == plan.tiles.size()) return scene;
      draw.samples[scene.size()] = draw.random.Below(std::ssize(samples));
      plan = PlanOf(draws, draw);
    }
    return BadInput({input_.training.root}, "no training image can be read");
  }

  // On the compute stream, since the step before still reads the same buffers.
  void SendTargets() {
    const size_t list_bytes = count_ * sizeof(ImageTargets);
    uint8_t* const pinned =
        target_outbox_.Open(list_bytes + batch_.targets.span().size_bytes());
    auto* images = reinterpret_cast<ImageTargets*>(pinned);
    auto* const targets = reinterpret_cast<Target*>(pinned + list_bytes);
    int used = 0;
    for (const BatchImage& image : batch_.shown) {
      const int count = image.targets.size();
      DS_CHECK(std::cmp_less_equal(used + count, batch_.targets.size()));
      const int source = input_.source_of[image.sample];
      *images++ = {used, count, input_.experiment.data.training[source].weight};
      std::ranges::copy(image.targets, targets + used);
      used += count;
    }
    target_outbox_.Send(batch_.images.data(), pinned, list_bytes);
    target_outbox_.Send(batch_.targets.data(), targets, used * sizeof(Target));
    target_outbox_.Close();
  }

  const TrainingInput& input_;
  const int first_;  // This rank's places in the whole batch.
  const int count_;
  Sampler sampler_;
  // What follows is destroyed from the last up: no thread and no copy may
  // outlive what it writes to.
  ImageCache cache_;
  Batch batch_;
  Renderer renderer_;
  Outbox target_outbox_;
  std::future<absl::StatusOr<Prepared>> ahead_;
};

Loader::Loader(const TrainingInput& input, const LoaderOptions& options)
    : engine_(std::make_unique<Engine>(input, options)) {}

Loader::~Loader() = default;

absl::StatusOr<const Batch*> Loader::Next(double by_clock) {
  return engine_->Next(by_clock);
}

}  // namespace ds
