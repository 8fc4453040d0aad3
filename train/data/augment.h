// Draws plans, in each dialect of augmentation.
#pragma once

#include <array>
#include <vector>

#include "base/random.h"
#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"
#include "train/data/plan.h"

namespace ds {

// The sample of each tile. Without a mosaic only the first is shown.
using TileSamples = std::array<int, kMostTiles>;

// `input` is one of InputSizes(). `progress` is the run's, from 0 to 1.
Plan DrawPlan(const Experiment& experiment, const Dataset& dataset,
              const TileSamples& samples, Size input, Random& random,
              double progress = 0);

bool HasMosaics(const Experiment& experiment);

// The spec's size, after a smaller one if the run starts on that. Or twelve
// that span 0.6 to 1.5 times it: each size costs the convolutions some set-up.
std::vector<Size> InputSizes(const Experiment& experiment);

// The size at which an image is worth keeping: plans seldom enlarge it more.
Size UsefulSize(const Experiment& experiment, Size image);

}  // namespace ds
