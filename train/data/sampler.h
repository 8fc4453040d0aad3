// Which samples each step shows, and at what size: a function of the seed and
// the step, for the batch of all ranks.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "base/random.h"
#include "train/data/augment.h"
#include "validate/training_input.h"

namespace ds {

// A mosaic takes its other samples from those that stood at the same place of
// the batch within so many steps before. That place is always one rank's, which
// so decodes a single new image for each mosaic. 0 without mosaics.
int MosaicMemory(const Experiment& experiment);

// All that the plan for one place of a batch follows from.
struct Draw {
  TileSamples samples;
  Random random;
};

struct StepDraws {
  double progress;  // Of the run, from 0 to 1.
  Size size;
  std::vector<Draw> places;
};

class Sampler {
 public:
  // `input` must outlive it.
  Sampler(const TrainingInput& input, int64_t first_step);

  // `by_clock` is the run's progress, if that is further than its steps tell.
  StepDraws Next(double by_clock = 0);

 private:
  // Also for steps before the first, which belong to epochs below 0.
  std::vector<int> SamplesOf(int64_t step);
  Size SizeOf(int64_t step, double progress) const;

  const TrainingInput& input_;
  const std::vector<Size> sizes_;
  int64_t step_;
  int64_t ordered_epoch_ = 0;
  std::vector<int> order_;
  std::deque<std::vector<int>> earlier_;  // The last MosaicMemory() steps.
};

}  // namespace ds
