// Which images show the same scene, and so belong on one side of a split.
// Images must have been probed; those without a header are related by name
// alone. All of it uses all cores and takes time in step with the samples.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/dataset.h"

namespace ds {

// Indices of samples, ascending. A group has two or more, and groups are in
// the order of their first members.
using Groups = std::vector<std::vector<int>>;

// Images with the same bytes. Only those with equal fingerprints are read.
Groups FindCopies(const Dataset& dataset);

// The name of the picture that an augmented copy was made from, or empty if
// `name` tells of none. It is "a" for Roboflow's "a_jpg.rf.HASH.jpg", and for
// "a_aug3.jpg", "a_flip.jpg", "a_rot90.jpg" and "a - Copy.jpg".
std::string_view OriginOf(std::string_view name);

// Images with the same origin, and that origin itself.
Groups FindAugmentedCopies(const Dataset& dataset);

// Frames of one recording: names that differ only in a counter. They must
// speak of a video, or a few decoded neighbours must look far more alike than
// distant ones. Serial numbers on unrelated photos are no sequence.
struct Sequence {
  struct Frame {
    int sample = 0;
    int64_t number = 0;
  };

  std::string pattern;        // Such as "clip3_*".
  std::vector<Frame> frames;  // By number; augmented copies share one.
  int64_t step = 1;           // The usual gap between numbers.

  // Whether frames[i] follows so soon after frames[i - 1] that they look alike.
  bool Continues(size_t i) const {
    return frames[i].number - frames[i - 1].number <= 3 * step;
  }
};

// `across_splits` skips the sequences that lie within one split.
std::vector<Sequence> FindSequences(const Dataset& dataset,
                                    bool across_splits = false);

// For each sample, the lowest index among its kin: copies, augmented copies,
// twins (see twins.h) and frames of one recording. A recording of more than
// `max_frames` is cut into stretches, so that one video can still be split;
// only the frames at a cut then have a neighbour on the other side.
std::vector<int> FindKin(const Dataset& dataset, size_t max_frames);

}  // namespace ds
