// Augmented batches. What a step's batch holds follows from the seed and the
// step alone, so resuming needs no state, and threads and ranks change nothing.
#pragma once

#include <cstdint>
#include <memory>

#include "train/data/batch.h"
#include "validate/training_input.h"

namespace ds {

// An epoch shows every sample once; its last batch is filled up with others.
// Here and below, the experiment's batch size is that of all ranks together.
int64_t StepsPerEpoch(const TrainingInput& input);

struct LoaderOptions {
  Device device;
  int rank = 0;
  int ranks = 1;            // At most the batch size. Shares differ by 0 or 1.
  int64_t cache_bytes = 0;  // For decoded images on the host.
  int64_t card_cache_bytes = 0;  // And on a card, which is filled first.
  int64_t first_step = 0;
};

class Loader {
 public:
  // `input` must outlive the loader.
  Loader(const TrainingInput& input, const LoaderOptions& options);
  ~Loader();

  // Valid until the next call. Meanwhile other threads prepare the one after
  // it; they never call the device. Under a time limit, `by_clock` is how far
  // the run has come, from 0 to 1, which dsnet's augmentation follows.
  absl::StatusOr<const Batch*> Next(double by_clock = 0);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace ds
