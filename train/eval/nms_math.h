// Non-maximum suppression in two passes. The first works on short runs of an
// image's boxes side by side, and leaves a heap of each run's candidates. The
// second merges an image's heaps, and so orders only as many candidates as it
// looks at: of an untrained network's million, little more than `top_k`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "train/compute/host_device.h"
#include "train/eval/detection.h"

namespace ds {

// Whether one of `kept` has the class of `one`, and an IoU above `iou` with it.
DS_HOST_DEVICE inline bool IsSuppressed(const Detection& one,
                                        const Detection* kept, int count,
                                        float iou) {
  for (const Detection* other = kept; other < kept + count; ++other) {
    if (other->label != one.label) continue;
    const float shared = Intersection(one.box, other->box).Area();
    if (shared > iou * (one.box.Area() + other->box.Area() - shared))
      return true;
  }
  return false;
}

struct Candidate {
  float score;
  int index;  // In its image: box * classes + label.

  // Of equal scores, the earlier is the better.
  constexpr bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

// Takes the class scores of one box.
struct Ballot {
  float threshold;
  int first_index;
  Candidate* end;

  // False for NaN too.
  DS_HOST_DEVICE bool Admits(float score) const { return score > threshold; }

  // At most once for each label.
  DS_HOST_DEVICE void Offer(int label, float score) {
    if (Admits(score)) *end++ = {score, first_index + label};
  }
};

// Between the passes. Runs are numbered through the whole batch.
struct CandidateRuns {
  static constexpr int kBoxes = 16;  // In a run.

  int classes;
  int per_image;
  Box* boxes;
  Candidate* heaps;
  int* sizes;

  DS_HOST_DEVICE Candidate* HeapOf(int64_t run) const {
    return heaps + run * kBoxes * classes;
  }
};

// The first pass, for one run of one grid in one image. See nms.h for `Grid`.
template <typename Grid>
struct Nominate {
  Grid grid;
  float threshold;
  int first_run;  // The grid's, in an image.
  int run_count;
  CandidateRuns runs;

  DS_HOST_DEVICE void operator()(int64_t i) const {
    constexpr int kBoxes = CandidateRuns::kBoxes;
    const int image = i / run_count;
    const int first = i % run_count * kBoxes;
    const int64_t run = image * runs.per_image + first_run + i % run_count;
    Candidate* const heap = runs.HeapOf(run);
    Ballot ballot = {threshold, 0, heap};
    for (int k = 0; k < kBoxes && first + k < grid.BoxCount(); ++k) {
      const Candidate* const before = ballot.end;
      ballot.first_index = (first_run * kBoxes + first + k) * runs.classes;
      grid.Score(image, first + k, ballot);
      if (ballot.end == before) continue;
      runs.boxes[run * kBoxes + k] = grid.BoxOf(image, first + k);
    }
    std::make_heap(heap, ballot.end);
    runs.sizes[run] = ballot.end - heap;
  }
};

// The second pass, for one image.
struct SuppressRuns {
  CandidateRuns runs;
  float iou;
  int top_k;
  Candidate* leaders;  // Room for one of each run.
  Detection* kept;     // `top_k` for each image.
  int* kept_counts;

  DS_HOST_DEVICE void operator()(int64_t image) const {
    constexpr int kBoxes = CandidateRuns::kBoxes;
    const int64_t first_run = image * runs.per_image;
    Candidate* const queue = leaders + first_run;
    Candidate* end = queue;
    const auto enqueue_best_of = [&](int64_t run) {
      if (runs.sizes[run] == 0) return;
      Candidate* const heap = runs.HeapOf(run);
      *end++ = heap[0];
      std::push_heap(queue, end);
      std::pop_heap(heap, heap + runs.sizes[run]--);
    };
    for (int k = 0; k < runs.per_image; ++k) enqueue_best_of(first_run + k);

    Detection* const mine = kept + image * top_k;
    int count = 0;
    while (end > queue && count < top_k) {
      const Candidate best = queue[0];
      const int box = best.index / runs.classes;
      std::pop_heap(queue, end--);
      enqueue_best_of(first_run + box / kBoxes);
      const Detection one = {runs.boxes[first_run * kBoxes + box], best.score,
                             best.index % runs.classes};
      if (!IsSuppressed(one, mine, count, iou)) mine[count++] = one;
    }
    kept_counts[image] = count;
  }
};

}  // namespace ds
