#include "train/run/health.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/console.h"
#include "base/hash.h"
#include "base/text.h"
#include "train/detectors/detector.h"

namespace ds {
namespace {

// Enough for a set in which nearly all images are background.
constexpr int kStepsWithoutBox = 200;
constexpr int kStepsInShortEpoch = 3;

// So many bad steps are bad luck, and one more in every twenty.
constexpr int kBadSteps = 2;

// A class is given up when so many of its images should have given a target.
// One whose boxes last a tenth as often as the others' gets there by chance in
// one run of 20,000.
constexpr double kMissedImages = 100;

// What is less likely than this is not put down to a random split.
constexpr double kChance = 1e-4;

constexpr char kSeeTheBatch[] =
    "see the augmented batch in report.html: check the input's size, cropping "
    "and minimum box size";

constexpr char kLowerTheRate[] =
    "lower max_learning_rate (for dsnet, training_config.learning_rate) with "
    "--set, by a factor of 10 for a start; the checkpoints so far are whole";

absl::Status NotFinite(const Tally& tally) {
  return WithHint(BadInput({}, "the loss was not finite in {} of the last {}",
                           tally.skipped_steps,
                           Counted(tally.steps + tally.skipped_steps, "step")),
                  kLowerTheRate);
}

std::vector<int64_t> ImagesWithEachClass(const Dataset& dataset) {
  std::vector<int64_t> images(dataset.classes.size());
  for (const Sample& sample : dataset.samples) {
    std::set<int> labels;
    for (const Object& object : sample.objects) {
      if (!object.ignore) labels.insert(object.label);
    }
    for (const int label : labels) ++images[label];
  }
  return images;
}

}  // namespace

absl::Status CheckHealth(const Tally& tally, int epoch, bool whole_epoch) {
  if (tally.skipped_steps > kBadSteps + tally.steps / 20)
    return NotFinite(tally);
  // Later, a set with few boxes may go without one by chance.
  if (epoch == 1 && tally.total[kPositives] == 0 &&
      tally.steps >= (whole_epoch ? kStepsInShortEpoch : kStepsWithoutBox)) {
    return WithHint(BadInput({},
                             "no box has reached the loss in {} steps, so the "
                             "model learns that all is background",
                             tally.steps),
                    kSeeTheBatch);
  }
  return absl::OkStatus();
}

absl::Status CheckSomeStepWasGood(const Tally& tally, int64_t steps) {
  return tally.skipped_steps < steps ? absl::OkStatus() : NotFinite(tally);
}

absl::Status CheckFinite(const Weights& weights) {
  for (const auto& [name, array] : weights) {
    if (std::ranges::all_of(array.values,
                            [](float it) { return std::isfinite(it); }))
      continue;
    return WithHint(BadInput({}, "the weights {} are no longer finite", name),
                    kLowerTheRate);
  }
  return absl::OkStatus();
}

bool CheckInStep(const Weights& weights, const Ranks& ranks) {
  if (ranks.count() == 1) return true;
  uint64_t hash = 0;
  for (const auto& [name, array] : weights) {
    hash = HashBytes({reinterpret_cast<const char*>(array.values.data()),
                      array.values.size() * sizeof(float)},
                     hash);
  }
  if (std::ranges::count(ranks.Gather(hash), hash) == ranks.count())
    return true;
  Notice(
      "The ranks' weights are no longer equal to the bit, as happens on unlike "
      "machines. Those of rank 0 are saved, and a restart gives them to all.");
  return false;
}

absl::Status CheckClassesAreTaught(const Dataset& training,
                                   const Dataset& validation) {
  const std::vector<int64_t> taught = ImagesWithEachClass(training);
  const std::vector<int64_t> tested = ImagesWithEachClass(validation);
  const double validation_share =
      1.0 * validation.samples.size() /
      (validation.samples.size() + training.samples.size());
  for (size_t label = 0; label < taught.size(); ++label) {
    if (taught[label] > 0 ||
        std::pow(validation_share, tested[label]) > kChance)
      continue;
    return WithHint(
        BadInput(
            {},
            "the class {} has no targets: {} it, and no training image does",
            training.classes[label],
            Counted(tested[label], "validation image has",
                    "validation images have")),
        "move some of them to the training data, or take the class out of the "
        "spec");
  }
  return absl::OkStatus();
}

ClassWatch::ClassWatch(const Dataset& training)
    : training_(training),
      images_with_(ImagesWithEachClass(training)),
      targets_(training.classes.size()) {
  for (const Sample& sample : training.samples)
    boxes_ += std::ranges::count(sample.objects, false, &Object::ignore);
}

void ClassWatch::Count(const Batch& batch) {
  images_shown_ += batch.whole_images;
  for (const BatchImage& image : batch.shown) {
    for (const Target& target : image.targets) {
      if (target.label != Target::kIgnore) ++targets_[target.label];
    }
  }
}

absl::Status ClassWatch::Check(const Ranks& ranks) {
  if (all_seen_) return absl::OkStatus();
  const std::vector<int64_t> by_rank = ranks.Join(targets_);
  std::vector<int64_t> targets(targets_.size());
  for (size_t i = 0; i < by_rank.size(); ++i)
    targets[i % targets.size()] += by_rank[i];
  // How often a box has been shown: a window onto large images shows few.
  const double showings =
      std::min(1.0 * images_shown_ / training_.samples.size(),
               1.0 * std::reduce(targets.begin(), targets.end()) /
                   std::max<int64_t>(boxes_, 1));
  all_seen_ = true;
  for (size_t label = 0; label < targets.size(); ++label) {
    if (targets[label] > 0 || images_with_[label] == 0) continue;
    all_seen_ = false;
    if (showings * images_with_[label] < kMissedImages) continue;
    return WithHint(
        BadInput({}, "the class {} has had no target, though {} boxes of it",
                 training_.classes[label],
                 Counted(images_with_[label], "image has", "images have")),
        kSeeTheBatch);
  }
  return absl::OkStatus();
}

}  // namespace ds
