// Augmented batches. What a step's batch holds follows from the seed and the
// step alone, so resuming needs no state and threads change nothing.
#pragma once

#include <cstdint>
#include <future>
#include <vector>

#include "train/data/image_cache.h"
#include "validate/training_input.h"

namespace ds {

struct Batch {
  Size size;
  std::vector<float> values;  // [image][row][column][channel], normalised.
  std::vector<ImageTargets> images;
  std::vector<Target> targets;
};

// An epoch shows every sample once; its last batch is filled up with others.
int64_t StepsPerEpoch(const TrainingInput& input);

class Loader {
 public:
  // `input` must outlive the loader.
  Loader(const TrainingInput& input, int64_t cache_bytes, int64_t first_step);

  // Valid until the next call. Meanwhile other threads make the one after it.
  absl::StatusOr<const Batch*> Next();

 private:
  void StartAhead();
  absl::Status Fill(int64_t step, Batch& batch);

  const TrainingInput& input_;
  const std::vector<Size> sizes_;
  ImageCache cache_;
  int64_t next_step_;
  int64_t ordered_epoch_ = -1;
  std::vector<int> order_;
  Batch current_;
  Batch ahead_;
  std::future<absl::Status> filling_;  // Last, so that it is joined first.
};

}  // namespace ds
