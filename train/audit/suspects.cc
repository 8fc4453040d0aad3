#include "train/audit/suspects.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/parallel.h"

namespace ds {
namespace {

constexpr float kLeastScore = 0.1;
constexpr float kLeastSuspicion = 0.2;

// Of two boxes: they have nothing to do with each other, they are about one
// object, and two people would agree no better.
constexpr float kUnrelated = 0.1;
constexpr float kSameObject = 0.5;
constexpr float kAgreeing = 0.8;

// From 0 to 1, as `value` goes from `from` to `to`.
float Ramp(float value, float from, float to) {
  return std::clamp((value - from) / (to - from), 0.f, 1.f);
}

// The best score of a class around a box.
float ScoreAt(const Box& box, int label, const Detections& detections) {
  const auto found = std::ranges::find_if(detections, [&](const Detection& it) {
    return it.label == label && Iou(it.box, box) >= kSameObject;
  });
  return found == detections.end() ? 0 : found->score;
}

// What the model gives the clearer objects of each class. Small and rare ones
// score lower, however plain they are.
std::vector<float> ClearScores(const Dataset& dataset,
                               std::span<const Detections> detections) {
  std::vector<std::vector<float>> scores(dataset.classes.size());
  for (size_t i = 0; i < detections.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    for (const Object& object : sample.objects) {
      if (object.ignore) continue;
      scores[object.label].push_back(
          ScoreAt(sample.BoxOf(object), object.label, detections[i]));
    }
  }
  std::vector<float> clear;
  for (std::vector<float>& own : scores) {
    std::ranges::sort(own);
    clear.push_back(own.empty() ? 1 : std::max(own[own.size() * 9 / 10], 0.5f));
  }
  return clear;
}

// One detection for each thing that the model sees, whatever its class.
Detections SightingsIn(const Detections& detections) {
  Detections sightings;
  for (const Detection& detection : detections) {
    if (detection.score >= kLeastScore &&
        std::ranges::none_of(sightings, [&](const Detection& better) {
          return Iou(better.box, detection.box) >= kSameObject;
        })) {
      sightings.push_back(detection);
    }
  }
  return sightings;
}

// For each sighting, the label that is about it, or null. The pairs that agree
// best go first, so a neighbour's box excuses nothing.
std::vector<const Object*> PairUp(const Sample& sample,
                                  const Detections& sightings) {
  std::vector<std::tuple<float, int, int>> pairs;
  for (int s = 0; s < std::ssize(sightings); ++s) {
    for (int o = 0; o < std::ssize(sample.objects); ++o) {
      const Object& object = sample.objects[o];
      const float iou = Iou(sample.BoxOf(object), sightings[s].box);
      const bool same_class = object.label == sightings[s].label;
      if (object.ignore || iou < (same_class ? kUnrelated : kSameObject))
        continue;
      pairs.emplace_back(-iou * sightings[s].score, s, o);
    }
  }
  std::ranges::sort(pairs);
  std::vector<const Object*> labels(sightings.size());
  std::vector<bool> taken(sample.objects.size());
  for (const auto& [misfit, s, o] : pairs) {
    if (labels[s] || taken[o]) continue;
    labels[s] = &sample.objects[o];
    taken[o] = true;
  }
  return labels;
}

// Each of these is from 0 to 1: how far the labels are from agreeing with a
// sighting.

// Models see parts of objects as objects, and in a stack or a row they see
// objects that straddle two. Ignore regions need no boxes.
float Unlabelled(const Sample& sample, const Detection& sighting) {
  float covered = 0;
  float nearest = 0;
  for (const Object& object : sample.objects) {
    if (!object.ignore && object.label != sighting.label) continue;
    const Box box = sample.BoxOf(object);
    covered += Intersection(box, sighting.box).Area() / sighting.box.Area() *
               (object.ignore ? 2 : 0.75f);
    nearest = std::max(nearest, Iou(box, sighting.box));
  }
  return Ramp(covered, 1, 0.25) * (1 - nearest);
}

// A box that another detection bears out is one of two readings. Where one box
// lies within the other, the model may have seen a part, or a group.
float Loose(const Box& box, const Detection& sighting,
            const Detections& detections) {
  float support = 0;
  for (const Detection& other : detections) {
    if (other.label != sighting.label || other.box == sighting.box) continue;
    support = std::max(support, other.score * Ramp(Iou(other.box, box),
                                                   kSameObject, kAgreeing));
  }
  const float nested = Intersection(box, sighting.box).Area() /
                       std::min(box.Area(), sighting.box.Area());
  return Ramp(Iou(box, sighting.box), kAgreeing, kSameObject) *
         Ramp(support, sighting.score, 0) *
         std::lerp(0.5f, 1.f, Ramp(nested, 1, 0.75));
}

// `clear` is the score at which the model is sure of the sighting's class.
Suspect Judge(const Sample& sample, const Object* object,
              const Detection& sighting, const Detections& detections,
              float clear) {
  using enum Suspect::Kind;
  const float sure = Ramp(sighting.score, 0, clear);
  if (object == nullptr) {
    return {kUnlabelled, &sample, object, sighting,
            sure * Unlabelled(sample, sighting)};
  }
  const Box box = sample.BoxOf(*object);
  if (object->label == sighting.label) {
    return {kLoose, &sample, object, sighting,
            sure * Loose(box, sighting, detections)};
  }
  // The label vouches for an object, so a faint sighting tells its class.
  return {kWrongClass, &sample, object, sighting,
          Ramp(sighting.score, 0, clear / 3) *
              Ramp(ScoreAt(box, object->label, detections), sighting.score, 0)};
}

}  // namespace

std::vector<Suspect> FindSuspects(const Dataset& dataset,
                                  std::span<const Detections> detections) {
  const std::vector<float> clear = ClearScores(dataset, detections);
  std::vector<std::vector<Suspect>> by_sample(detections.size());
  ParallelFor(detections.size(), [&](size_t i) {
    const Sample& sample = dataset.samples[i];
    const Detections sightings = SightingsIn(detections[i]);
    const std::vector<const Object*> labels = PairUp(sample, sightings);
    for (size_t s = 0; s < sightings.size(); ++s) {
      const Suspect suspect = Judge(sample, labels[s], sightings[s],
                                    detections[i], clear[sightings[s].label]);
      if (suspect.suspicion >= kLeastSuspicion) by_sample[i].push_back(suspect);
    }
  });
  std::vector<Suspect> suspects;
  for (const std::vector<Suspect>& some : by_sample)
    suspects.append_range(some);
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::suspicion);
  return suspects;
}

}  // namespace ds
