#include "train/eval/matching.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "formats/dataset/fit.h"

namespace ds {
namespace {

constexpr int kCocoMaxDetections = 100;  // For each image and class.
constexpr std::array<float, kCocoIous> kIous = {
    0.5f, 0.55f, 0.6f, 0.65f, 0.7f, 0.75f, 0.8f, 0.85f, 0.9f, 0.95f};
constexpr Trials kSpecBit = Trials{1} << kSpecTrial;
constexpr Trials kAllTrials = 2 * kSpecBit - 1;

constexpr Trials InRange(int range, int ious = kCocoIous) {
  return ((Trials{1} << ious) - 1) << CocoTrial(range, 0);
}

// Both ends of a range belong to it, as in COCO's own code.
Trials TrialsByArea(float area) {
  constexpr float kSmall = 32 * 32;
  constexpr float kLarge = 96 * 96;
  return InRange(kAnyArea) | (area <= kSmall ? InRange(kSmallArea) : 0) |
         (area >= kSmall && area <= kLarge ? InRange(kMediumArea) : 0) |
         (area >= kLarge ? InRange(kLargeArea) : 0);
}

Trials TrialsByOverlap(float overlap, const ClassEvaluation& spec) {
  const int reached = static_cast<int>(
      std::ranges::count_if(kIous, [&](float iou) { return overlap >= iou; }));
  Trials trials = overlap >= spec.iou ? kSpecBit : 0;
  for (int range = 0; range < kAreaRanges; ++range) {
    trials |= InRange(range, reached);
  }
  return trials;
}

// The input pixels that one source pixel becomes.
Shape InputScale(const Sample& sample, const InputConfig& input) {
  const Size size = sample.size().value_or(Size{});
  if (size.Area() == 0 || input.size.Area() == 0) return {1, 1};
  const Box pixel = FitTo(size, input.size, input.fit).ToCanvas({0, 0, 1, 1});
  return {pixel.Width(), pixel.Height()};
}

Trials TrialsByShape(const Box& box, Shape scale, const ClassEvaluation& spec) {
  const float width = box.Width() * scale.width;
  const float height = box.Height() * scale.height;
  const bool fits =
      width >= spec.min_box.width && width <= spec.max_box.width &&
      height >= spec.min_box.height && height <= spec.max_box.height;
  return fits ? kSpecBit : 0;
}

class Matcher {
 public:
  explicit Matcher(std::span<const Truth> truths)
      : truths_(truths), taken_(truths.size()) {}

  // Lets `judged` take objects in the trials that are `open`, and returns those
  // in which it took none.
  Trials Match(const ClassEvaluation& spec, Trials open, Judged& judged) {
    FindOverlaps(judged.detection, std::min(spec.iou, kIous[0]));
    for (const bool counted : {true, false}) {
      for (const auto& [overlap, index] : overlaps_) {
        const Truth& truth = truths_[index];
        const Trials won = open & TrialsByOverlap(overlap, spec) &
                           ~taken_[index] &
                           (counted ? truth.counted : ~truth.counted);
        open &= ~won;
        if (!truth.region) taken_[index] |= won;
        if (!counted) continue;
        judged.verdict.hit |= won;
        if (Has(won, kSpecTrial)) judged.object = index;
      }
    }
    return open;
  }

 private:
  // Largest first, and of equals the later object, as in COCO's own code.
  void FindOverlaps(const Detection& detection, float least) {
    overlaps_.clear();
    for (int i = 0; i < std::ssize(truths_); ++i) {
      const Truth& truth = truths_[i];
      if (truth.label != detection.label && truth.label != Object::kNoClass) {
        continue;
      }
      const float overlap =
          truth.region ? Intersection(detection.box, truth.box).Area() /
                             detection.box.Area()
                       : Iou(detection.box, truth.box);
      if (overlap > 0 && overlap >= least) overlaps_.emplace_back(overlap, i);
    }
    std::ranges::sort(overlaps_, std::greater());
  }

  std::span<const Truth> truths_;
  std::vector<Trials> taken_;
  std::vector<std::pair<float, int>> overlaps_;
};

std::vector<Truth> TruthsOf(const Sample& sample,
                            std::span<const ClassEvaluation> classes,
                            Shape scale) {
  std::vector<Truth> truths;
  truths.reserve(sample.objects.size());
  for (const Object& object : sample.objects) {
    if (object.label < Object::kNoClass ||
        object.label >= std::ssize(classes)) {
      continue;
    }
    Truth& truth = truths.emplace_back(
        Truth{.box = sample.BoxOf(object),
              .label = object.label,
              .region = object.ignore || object.label == Object::kNoClass});
    if (truth.region || object.difficult) continue;
    const float area =
        object.mask_area > 0 ? object.mask_area : truth.box.Area();
    truth.counted = TrialsByArea(area) |
                    TrialsByShape(truth.box, scale, classes[object.label]);
  }
  return truths;
}

std::vector<Judged> BestFirst(const Detections& detections, int class_count) {
  std::vector<Judged> ordered;
  ordered.reserve(detections.size());
  for (const Detection& detection : detections) {
    if (detection.label >= 0 && detection.label < class_count &&
        !std::isnan(detection.score)) {
      ordered.push_back({detection, {.score = detection.score}});
    }
  }
  const auto score = [](const Judged& judged) { return judged.verdict.score; };
  if (!std::ranges::is_sorted(ordered, std::greater(), score)) {
    std::ranges::stable_sort(ordered, std::greater(), score);
  }
  return ordered;
}

}  // namespace

JudgedImage Judge(const Sample& sample, const Detections& detections,
                  std::span<const ClassEvaluation> classes,
                  const InputConfig& input) {
  const Shape scale = InputScale(sample, input);
  JudgedImage image = {
      .truths = TruthsOf(sample, classes, scale),
      .detections = BestFirst(detections, static_cast<int>(classes.size()))};

  Matcher matcher(image.truths);
  std::vector<int> seen(classes.size());
  for (Judged& judged : image.detections) {
    const Box& box = judged.detection.box;
    const ClassEvaluation& spec = classes[judged.detection.label];
    judged.verdict.rank = seen[judged.detection.label]++;
    const Trials open =
        judged.verdict.rank < kCocoMaxDetections ? kAllTrials : kSpecBit;
    judged.verdict.false_alarm =
        matcher.Match(spec, open, judged) &
        (TrialsByArea(box.Area()) | TrialsByShape(box, scale, spec));
  }
  return image;
}

}  // namespace ds
