#include "train/eval/evaluator.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "base/parallel.h"
#include "train/eval/matching.h"

namespace ds {
namespace {

constexpr double kNoFigure = std::numeric_limits<double>::quiet_NaN();

// One class's part of all images.
struct ClassEvidence {
  std::vector<Verdict> verdicts;
  std::array<int, kTrialCount> objects = {};
};

std::vector<ClassEvidence> GroupByClass(std::span<const JudgedImage> images,
                                        size_t class_count) {
  std::vector<ClassEvidence> classes(class_count);
  for (const JudgedImage& image : images) {
    for (const Truth& truth : image.truths) {
      if (truth.region) continue;
      for (int trial = 0; trial < kTrialCount; ++trial) {
        classes[truth.label].objects[trial] += Has(truth.counted, trial);
      }
    }
    for (const Judged& judged : image.detections) {
      classes[judged.detection.label].verdicts.push_back(judged.verdict);
    }
  }
  return classes;
}

// Element k is the highest precision with more than k hits.
std::vector<double> Envelope(std::span<const Verdict> verdicts, int trial) {
  std::vector<double> precisions;
  int false_alarms = 0;
  for (const Verdict& verdict : verdicts) {
    false_alarms += Has(verdict.false_alarm, trial);
    if (!Has(verdict.hit, trial)) continue;
    const auto hits = static_cast<double>(precisions.size() + 1);
    precisions.push_back(hits / (hits + false_alarms));
  }
  for (size_t i = precisions.size(); i-- > 1;) {
    precisions[i - 1] = std::max(precisions[i - 1], precisions[i]);
  }
  return precisions;
}

// The highest precision at a recall of at least `percent`, in exact arithmetic.
double PrecisionAt(std::span<const double> envelope, int objects, int percent) {
  const int64_t hits =
      std::max<int64_t>(1, (int64_t{objects} * percent + 99) / 100);
  return hits <= std::ssize(envelope) ? envelope[hits - 1] : 0;
}

// COCO compares recalls as doubles, so that 35 of 100 fall short of 35 * 0.01.
// Its figures can only be met by rounding in the same way.
double CocoAp(std::span<const double> envelope, int objects) {
  double sum = 0;
  size_t hits = 1;
  for (int percent = 0; percent <= 100; ++percent) {
    while (static_cast<double>(hits) / objects < percent * 0.01) ++hits;
    if (hits > envelope.size()) break;
    sum += envelope[hits - 1];
  }
  return sum / 101;
}

std::optional<OperatingPoint> BestPoint(std::span<const Verdict> verdicts,
                                        int objects) {
  std::optional<OperatingPoint> best;
  double hits = 0;
  double kept = 0;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const Verdict& verdict = verdicts[i];
    hits += Has(verdict.hit, kSpecTrial);
    kept += Has(verdict.hit | verdict.false_alarm, kSpecTrial);
    // No threshold parts equal scores.
    if (i + 1 < verdicts.size() && verdicts[i + 1].score == verdict.score) {
      continue;
    }
    const double f1 = 2 * hits / (kept + objects);
    if (f1 > (best ? best->f1 : 0)) {
      best = {verdict.score, hits / kept, hits / objects, f1};
    }
  }
  return best;
}

void ScoreBySpec(const ClassEvidence& evidence, bool eleven_points,
                 ClassScores& scores) {
  const int objects = scores.objects = evidence.objects[kSpecTrial];
  if (objects == 0) return;
  const std::vector<double> envelope = Envelope(evidence.verdicts, kSpecTrial);
  double eleven = 0;
  for (int percent = 0; percent <= 100; ++percent) {
    const double precision = PrecisionAt(envelope, objects, percent);
    scores.curve[percent] = static_cast<float>(precision);
    if (percent % 10 == 0) eleven += precision;
  }
  scores.ap = eleven_points
                  ? eleven / 11
                  : std::reduce(envelope.begin(), envelope.end()) / objects;
  scores.best = BestPoint(evidence.verdicts, objects);
}

// The mean recall over the IoUs, with `limit` detections to an image.
double CocoRecall(const ClassEvidence& evidence, int range, int limit) {
  double hits = 0;
  for (const Verdict& verdict : evidence.verdicts) {
    if (verdict.hit == 0 || verdict.rank >= limit) continue;
    for (int iou = 0; iou < kCocoIous; ++iou) {
      hits += Has(verdict.hit, CocoTrial(range, iou));
    }
  }
  const int objects = evidence.objects[CocoTrial(range, 0)];
  return objects > 0 ? hits / kCocoIous / objects : kNoFigure;
}

using CocoFigures = decltype(Scores::coco);

CocoFigures ScoreByCoco(const ClassEvidence& evidence) {
  std::array<double, kSpecTrial> aps;
  std::array<double, kAreaRanges> ap = {};
  std::array<double, kAreaRanges> recall = {};
  for (int trial = 0; trial < kSpecTrial; ++trial) {
    const int objects = evidence.objects[trial];
    if (objects == 0) {
      aps[trial] = ap[trial / kCocoIous] = recall[trial / kCocoIous] =
          kNoFigure;
      continue;
    }
    const std::vector<double> envelope = Envelope(evidence.verdicts, trial);
    aps[trial] = CocoAp(envelope, objects);
    ap[trial / kCocoIous] += aps[trial] / kCocoIous;
    recall[trial / kCocoIous] +=
        static_cast<double>(envelope.size()) / objects / kCocoIous;
  }
  return {ap[kAnyArea],
          aps[CocoTrial(kAnyArea, 0)],
          aps[CocoTrial(kAnyArea, 5)],
          ap[kSmallArea],
          ap[kMediumArea],
          ap[kLargeArea],
          CocoRecall(evidence, kAnyArea, 1),
          CocoRecall(evidence, kAnyArea, 10),
          recall[kAnyArea],
          recall[kSmallArea],
          recall[kMediumArea],
          recall[kLargeArea]};
}

// Of the values that are not NaN; NaN if there are none.
template <typename Range, typename Projection>
double MeanOf(const Range& range, Projection projection) {
  double sum = 0;
  int count = 0;
  for (const auto& element : range) {
    const double value = std::invoke(projection, element);
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count > 0 ? sum / count : kNoFigure;
}

// A class that was never found has no best threshold, yet the matrix should
// show what it was taken for.
void SetThresholds(std::span<ClassScores> classes) {
  const double mean = MeanOf(classes, [](const ClassScores& scores) {
    return scores.best ? scores.best->threshold : kNoFigure;
  });
  const float usual = std::isnan(mean) ? 0.5f : static_cast<float>(mean);
  for (ClassScores& scores : classes) {
    scores.threshold = scores.best ? scores.best->threshold : usual;
  }
}

// Hits stay as they are. Then each false alarm, best first, takes the missed
// object of another class that it overlaps most.
void AddConfusion(const JudgedImage& image,
                  std::span<const ClassEvaluation> classes, Scores& scores) {
  std::vector<std::vector<int>>& matrix = scores.confusion;
  std::vector<bool> found(image.truths.size());
  std::vector<const Detection*> false_alarms;
  for (const auto& [detection, verdict, object] : image.detections) {
    if (detection.score < scores.classes[detection.label].threshold) continue;
    if (object >= 0) {
      found[object] = true;
      ++matrix[detection.label][detection.label];
    } else if (Has(verdict.false_alarm, kSpecTrial)) {
      false_alarms.push_back(&detection);
    }
  }
  std::vector<const Truth*> missed;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i] && Has(image.truths[i].counted, kSpecTrial)) {
      missed.push_back(&image.truths[i]);
    }
  }
  for (const Detection* detection : false_alarms) {
    const auto overlap = [&](const Truth* truth) {
      return Iou(detection->box, truth->box);
    };
    const auto best = std::ranges::max_element(missed, {}, overlap);
    if (best != missed.end() && overlap(*best) > 0 &&
        overlap(*best) >= classes[detection->label].iou) {
      ++matrix[(*best)->label][detection->label];
      missed.erase(best);
    } else {
      ++matrix.back()[detection->label];
    }
  }
  for (const Truth* truth : missed) ++matrix[truth->label].back();
}

}  // namespace

std::vector<size_t> Scores::Commonest(size_t count) const {
  std::vector<size_t> labels(classes.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::ranges::stable_sort(labels, std::greater(), [&](size_t label) {
    return classes[label].objects;
  });
  labels.resize(std::min(count, labels.size()));
  std::ranges::sort(labels);
  return labels;
}

Scores Score(const Dataset& dataset, std::span<const Detections> detections,
             const EvaluationConfig& config, const InputConfig& input) {
  DS_CHECK(detections.size() == dataset.samples.size());
  const size_t class_count = dataset.classes.size();
  std::vector<ClassEvaluation> classes = config.classes;
  classes.resize(class_count);

  std::vector<JudgedImage> images(detections.size());
  ParallelFor(images.size(), [&](size_t i) {
    images[i] = Judge(dataset.samples[i], detections[i], classes, input);
  });

  std::vector<ClassEvidence> evidence = GroupByClass(images, class_count);
  std::vector<CocoFigures> coco(class_count);
  Scores scores = {.classes = std::vector<ClassScores>(class_count)};
  ParallelFor(class_count, [&](size_t label) {
    // Stable: equal scores stay in the order of their images.
    std::ranges::stable_sort(evidence[label].verdicts, std::greater(),
                             &Verdict::score);
    coco[label] = ScoreByCoco(evidence[label]);
    scores.classes[label] = {.name = dataset.classes[label],
                             .ap50 = coco[label][1],
                             .ap50_95 = coco[label][0]};
    ScoreBySpec(evidence[label], config.eleven_points, scores.classes[label]);
  });

  scores.mean_ap = MeanOf(scores.classes, &ClassScores::ap);
  for (size_t i = 0; i < scores.coco.size(); ++i) {
    scores.coco[i] = MeanOf(coco, [&](const auto& row) { return row[i]; });
  }

  SetThresholds(scores.classes);
  if (class_count > kMostConfusedClasses) return scores;
  scores.confusion.assign(class_count + 1, std::vector<int>(class_count + 1));
  for (const JudgedImage& image : images) {
    AddConfusion(image, classes, scores);
  }
  return scores;
}

}  // namespace ds
