// How good detections are. docs/evaluation.md defines each figure.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"
#include "train/eval/detection.h"

namespace ds {

// The highest precision at a recall of at least 0, 0.01, ..., 1.
using PrecisionCurve = std::array<float, 101>;

// What keeping the scores from `threshold` upward gives.
struct OperatingPoint {
  float threshold = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

struct ClassScores {
  std::string name;
  // These follow the class's ClassEvaluation.
  int objects = 0;
  double ap = 0;  // 0 without objects, as in TAO.
  PrecisionCurve curve = {};
  std::optional<OperatingPoint> best;  // By F1; none if nothing was found.
  // The best one. A class without it has the others' mean, or 0.5.
  float threshold = 0;
  // These follow COCO, and are NaN without objects.
  double ap50 = 0;
  double ap50_95 = 0;
};

inline constexpr std::array<std::string_view, 12> kCocoFigures = {
    "AP",  "AP50", "AP75",  "APs", "APm", "APl",
    "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"};

// The confusion matrix grows with the square of the classes.
inline constexpr size_t kMostConfusedClasses = 2000;

struct Scores {
  std::vector<ClassScores> classes;
  double mean_ap = 0;  // Over all classes: TAO's mAP.
  // As kCocoFigures names them. A figure is NaN if it has no objects to go by.
  std::array<double, kCocoFigures.size()> coco = {};
  // [true class][detected class], at the classes' thresholds. The last row
  // counts detections of nothing, and the last column objects that were missed.
  // Empty above kMostConfusedClasses.
  std::vector<std::vector<int>> confusion;

  double map50_95() const { return coco[0]; }
  double map50() const { return coco[1]; }

  // The `count` classes with the most objects, in their own order.
  std::vector<size_t> Commonest(size_t count) const;
};

// `detections` has one entry for each sample, in pixels of its upright image
// and in any order. Objects and detections are both labelled by the index in
// `dataset.classes`. Classes that `config` lacks get the default. `input` turns
// the limits on size into source pixels; without one they are those already.
// Runs on all cores.
Scores Score(const Dataset& dataset, std::span<const Detections> detections,
             const EvaluationConfig& config = {},
             const InputConfig& input = {});

}  // namespace ds
