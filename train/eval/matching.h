// Matching one image's detections to its objects.
//
// COCO judges every detection at ten IoUs and in four ranges of area, and the
// spec adds a judgement of its own. Each of these 41 trials is one bit of a
// word, so that a single greedy pass settles them all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"
#include "train/eval/detection.h"

namespace ds {

enum AreaRange { kAnyArea, kSmallArea, kMediumArea, kLargeArea, kAreaRanges };

inline constexpr int kCocoIous = 10;  // 0.5, 0.55, ..., 0.95.
inline constexpr int kSpecTrial = kAreaRanges * kCocoIous;
inline constexpr int kTrialCount = kSpecTrial + 1;

constexpr int CocoTrial(int range, int iou) { return range * kCocoIous + iou; }

using Trials = uint64_t;

constexpr bool Has(Trials trials, int trial) { return (trials >> trial) & 1; }

struct Truth {
  Box box;
  int label = 0;
  bool region = false;  // It excuses any number of detections inside it.
  Trials counted = 0;   // Where missing it costs recall.
};

struct Verdict {
  float score = 0;
  int rank = 0;  // Among the image's detections of its class, from 0.
  Trials hit = 0;
  Trials false_alarm = 0;  // In the remaining trials it is ignored.
};

struct Judged {
  Detection detection;
  Verdict verdict;
  int object = -1;  // The truth that it hit in the spec's trial.
};

struct JudgedImage {
  std::vector<Truth> truths;
  std::vector<Judged> detections;  // Best first.
};

// A detection takes the free object of its class that it overlaps most, and one
// that counts before one that does not. `classes` has an entry for each class;
// labels outside it, and scores that are NaN, are left out.
JudgedImage Judge(const Sample& sample, const Detections& detections,
                  std::span<const ClassEvaluation> classes,
                  const InputConfig& input);

}  // namespace ds
