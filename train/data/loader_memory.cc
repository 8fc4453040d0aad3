#include "train/data/loader_memory.h"

#include <algorithm>

#include "base/parallel.h"
#include "train/data/image_cache.h"
#include "train/data/sampler.h"

namespace ds {
namespace {

int TilesOf(const Experiment& experiment) {
  return HasMosaics(experiment) ? kMostTiles : 1;
}

// The file and the pixels, each twice. JPEG decodes at up to twice the wanted
// side; the others at their full size.
int64_t DecodingBytes(const Sample& sample, Size wanted) {
  const int64_t area = sample.size()->Area();
  if (!sample.header) return 2 * 3 * area;
  const int64_t decoded = sample.header->codec == Codec::kJpeg
                              ? std::clamp(4 * wanted.Area(), area / 64, area)
                              : area;
  return 2 * (sample.header->byte_count + 3 * decoded);
}

}  // namespace

int64_t MostValues(const Experiment& experiment) {
  return std::ranges::max(InputSizes(experiment), {}, &Size::Area).Area() *
         experiment.input.channels;
}

int64_t MostTargets(const Experiment& experiment, const Dataset& dataset) {
  size_t most = 1;
  for (const Sample& sample : dataset.samples)
    most = std::max(most, sample.objects.size());
  return TilesOf(experiment) * most;
}

// One batch is decoded while the one before it is rendered.
int64_t LoaderMemory::WithoutCard() const {
  return decoding + 2 * (batch_images + targets) + batch_values * sizeof(float);
}

// Pinned memory holds a batch's images, or its values if the host renders.
int64_t LoaderMemory::BesideCard(Precision precision) const {
  return decoding + 2 * batch_images + targets +
         std::max(batch_images, batch_values * BytesOf(precision));
}

int64_t LoaderMemory::OnCard(Precision precision) const {
  return batch_images + targets + batch_values * BytesOf(precision);
}

LoaderMemory LoaderMemoryOf(const Experiment& experiment,
                            const Dataset& dataset, int count) {
  LoaderMemory memory = {.batch_values = count * MostValues(experiment),
                         .targets = count * MostTargets(experiment, dataset) *
                                    int64_t{sizeof(Target)}};
  for (const Sample& sample : dataset.samples) {
    const Resolution kept = KeptResolution(experiment, *sample.size());
    memory.all_images += Pixels::MostBytes(sample, experiment.input, kept);
    memory.decoding =
        std::max(memory.decoding, DecodingBytes(sample, kept.size));
  }
  memory.decoding *= std::min(ThreadCount(), count);
  const auto bytes_of = [&](int images) {
    const int64_t mean = memory.all_images / std::ssize(dataset.samples) + 1;
    return std::min(memory.all_images, images * mean);
  };
  memory.recent_images = bytes_of(count * MosaicMemory(experiment));
  memory.batch_images = bytes_of(count * TilesOf(experiment));
  return memory;
}

}  // namespace ds
