// What a loader needs, known before it starts.
#pragma once

#include <cstdint>

#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"
#include "train/compute/numbers.h"

namespace ds {

// The most that one image of a batch can have.
int64_t MostValues(const Experiment& experiment);
int64_t MostTargets(const Experiment& experiment, const Dataset& dataset);

// In bytes. Decoded images are counted with the finest chroma that they could
// have, so most JPEGs take half.
struct LoaderMemory {
  int64_t all_images = 0;
  int64_t recent_images = 0;  // A cache of this size decodes one for a mosaic.
  int64_t batch_images = 0;   // Those that one batch shows.
  int64_t decoding = 0;       // For all threads.
  int64_t batch_values = 0;   // A count, since their precision varies.
  int64_t targets = 0;

  // Besides the cache. None of it grows with the number of images.
  int64_t WithoutCard() const;
  int64_t BesideCard(Precision precision) const;
  int64_t OnCard(Precision precision) const;
};

// For a rank with `count` images of each batch.
LoaderMemory LoaderMemoryOf(const Experiment& experiment,
                            const Dataset& dataset, int count);

}  // namespace ds
