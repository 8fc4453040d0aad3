// What rendering one input of 416x416 costs.
#include <benchmark/benchmark.h>

#include "benchmarks/photos.h"
#include "formats/image/image.h"
#include "formats/image/planes.h"
#include "train/data/augment.h"
#include "train/data/renderer.h"

namespace ds {
namespace {

constexpr int kBatch = 16;

template <typename Augmentation>
void Render(benchmark::State& state, const Augmentation& augmentation,
            Device device) {
  const Experiment experiment = {.input = {.size = {416, 416}},
                                 .augmentation = augmentation};
  const Size size = experiment.input.size;
  const Dataset dataset = PlanPhotos({kBatch, kPhotos.size});
  std::vector<std::shared_ptr<Pixels>> photos;
  photos.reserve(kBatch);
  for (const Sample& sample : dataset.samples) {
    photos.push_back(std::make_shared<Pixels>(*DecodePlanes(
        *EncodeJpeg(DrawPhoto(sample)), {*sample.size(), *sample.size()})));
  }
  Random random({1});
  std::vector<Scene> scenes(kBatch);
  for (Scene& scene : scenes) {
    TileSamples samples;
    for (int& sample : samples) sample = random.Below(kBatch);
    for (const Tile& tile :
         DrawPlan(experiment, dataset, samples, size, random).tiles)
      scene.push_back(
          {tile, *dataset.samples[tile.sample].size(), photos[tile.sample]});
  }
  const Buffer<float> values(device, kBatch * size.Area() * 3);
  Renderer renderer(device, experiment.input);
  while (state.KeepRunningBatch(kBatch))
    DS_CHECK(renderer.Render(scenes, size, {values.data()}).ok());
}

constexpr JitterAugmentation kMosaic = {.hue = 0.1,
                                        .saturation = 1.5,
                                        .exposure = 1.5,
                                        .jitter = 0.3,
                                        .mosaic_probability = 1};
constexpr AffineAugmentation kRotation = {.auto_resize = true,
                                          .rotate_radians = 0.3,
                                          .rotate_probability = 1,
                                          .hue_degrees = 25};

BENCHMARK_CAPTURE(Render, fitted, JitterAugmentation(), Device())
    ->UseRealTime();
BENCHMARK_CAPTURE(Render, mosaic, kMosaic, Device())->UseRealTime();
BENCHMARK_CAPTURE(Render, rotated, kRotation, Device())->UseRealTime();
BENCHMARK_CAPTURE(Render, mosaic_by_the_kernels_body, kMosaic,
                  Device{.like_card = true})
    ->UseRealTime();

}  // namespace
}  // namespace ds
