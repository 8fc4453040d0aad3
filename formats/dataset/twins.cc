#include "formats/dataset/twins.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.h"
#include "base/random.h"
#include "formats/dataset/likeness.h"

namespace ds {
namespace {

constexpr float kTolerance = 0.004;  // A pixel in 250, for rounded boxes.
constexpr size_t kMaxCompared = 500;
constexpr float kMinLikeness = 0.9;

// What resizing and mirroring leave of a sample's labels.
struct Signature {
  uint64_t classes = 0;  // A hash of them, in any order.
  // Means of width, height and the distances from the middle, as shares.
  std::array<float, 4> means = {};
  int sample = 0;

  auto operator<=>(const Signature&) const = default;
};

Signature SignatureOf(const Sample& sample, int index) {
  Signature signature = {.sample = index};
  const Size size = *sample.size();
  for (const Object& object : sample.objects) {
    signature.classes += Random({static_cast<uint64_t>(object.label)}).Bits();
    const Box box = sample.BoxOf(object);
    signature.means[0] += box.Width() / size.width;
    signature.means[1] += box.Height() / size.height;
    signature.means[2] +=
        std::abs((box.x_min + box.x_max) / size.width - 1) / 2;
    signature.means[3] +=
        std::abs((box.y_min + box.y_max) / size.height - 1) / 2;
  }
  for (float& mean : signature.means) mean /= sample.objects.size();
  return signature;
}

// The sample of the closest signature after `sorted[first]`, or -1.
int ClosestAfter(const std::vector<Signature>& sorted, size_t first) {
  const Signature& own = sorted[first];
  int closest = -1;
  float least = kTolerance;
  const size_t end = std::min(sorted.size(), first + kMaxCompared);
  for (size_t i = first + 1; i < end && sorted[i].classes == own.classes &&
                             sorted[i].means[0] - own.means[0] < least;
       ++i) {
    float distance = 0;
    for (size_t k = 0; k < own.means.size(); ++k) {
      distance =
          std::max(distance, std::abs(sorted[i].means[k] - own.means[k]));
    }
    if (distance >= least) continue;
    least = distance;
    closest = sorted[i].sample;
  }
  return closest;
}

}  // namespace

Groups FindTwins(const Dataset& dataset) {
  std::vector<Signature> signatures;
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    const Sample& sample = dataset.samples[i];
    if (!sample.header || sample.objects.empty()) continue;
    const Signature signature = SignatureOf(sample, i);
    // A box that overflows gives NaN, which cannot be sorted.
    const auto is_nan = [](float mean) { return std::isnan(mean); };
    if (std::ranges::any_of(signature.means, is_nan)) continue;
    signatures.push_back(signature);
  }
  std::sort(signatures.begin(), signatures.end());
  Groups pairs(signatures.size());
  ParallelFor(signatures.size(), [&](size_t i) {
    const int own = signatures[i].sample;
    const int other = ClosestAfter(signatures, i);
    if (other < 0) return;
    const std::optional<Thumbnail> a = ThumbnailOf(dataset.samples[own]);
    const std::optional<Thumbnail> b = ThumbnailOf(dataset.samples[other]);
    if (!a || !b || LikenessInAnyPose(*a, *b) < kMinLikeness) return;
    pairs[i] = {std::min(own, other), std::max(own, other)};
  });
  std::erase_if(pairs, [](const auto& pair) { return pair.empty(); });
  std::ranges::sort(pairs);
  return pairs;
}

}  // namespace ds
