#include "train/eval/nms.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/random.h"

namespace ds {
namespace {

using ::testing::ElementsAre;

constexpr int kClasses = 3;

struct Prediction {
  Box box;
  std::array<float, kClasses> scores = {};
};

// Boxes `first` to `first + count` of each image.
struct ListedGrid {
  const std::vector<Prediction>* images;
  int first;
  int count;

  int BoxCount() const { return count; }
  void Score(int image, int box, Ballot& ballot) const {
    for (int label = 0; label < kClasses; ++label)
      ballot.Offer(label, images[image][first + box].scores[label]);
  }
  Box BoxOf(int image, int box) const { return images[image][first + box].box; }
};

}  // namespace

// Never called: these tests run on the CPU.
template <>
[[maybe_unused]] void CudaForEach(int64_t, const Nominate<ListedGrid>&) {}

namespace {

TEST(Nms, KeepsWhatOnlyASuppressedBoxOrAnotherClassOverlaps) {
  const std::vector<Prediction> image = {{{2, 0, 12, 10}, {0.8}},
                                         {{0, 0, 10, 10}, {0.9, 0.1}},
                                         {{4, 0, 14, 10}, {0.7}},
                                         {{50, 0, 60, 10}, {NAN, 0.05}},
                                         {{0, 0, 10, 5}, {0.6}}};
  const std::vector<Detections> kept =
      Nms(Device(), {kClasses, 0.05, 0.5, 1 << 30})
          .Run(std::vector{ListedGrid{&image, 0, 5}}, 1);
  std::vector<float> scores;
  for (const Detection& detection : kept[0]) scores.push_back(detection.score);
  EXPECT_THAT(scores, ElementsAre(0.9f, 0.7f, 0.6f, 0.1f));
}

Detections ByDefinition(const std::vector<Prediction>& image,
                        const NmsSettings& settings) {
  Detections candidates;
  for (const auto& [box, scores] : image) {
    for (int label = 0; label < kClasses; ++label) {
      if (scores[label] > settings.score_threshold)
        candidates.push_back({box, scores[label], label});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Detection::score);
  Detections kept;
  for (const Detection& one : candidates) {
    const bool free = std::ranges::none_of(kept, [&](const Detection& other) {
      return other.label == one.label && Iou(other.box, one.box) > settings.iou;
    });
    if (free && std::ssize(kept) < settings.top_k) kept.push_back(one);
  }
  return kept;
}

// Whole numbers, so that many scores are equal.
TEST(Nms, AgreesWithTheDefinitionOnRandomBoxes) {
  Random random({1});
  const auto draw = [&](int count) {
    return static_cast<float>(random.Below(count));
  };
  for (const NmsSettings& settings : {NmsSettings{kClasses, 0, 0.5, 80},
                                      {kClasses, 20, 0.25, 1000},
                                      {kClasses, 48, 0.5, 80}}) {
    Nms nms(Device(), settings);
    for (const int count : {2, 3, 1}) {
      std::vector images(count, std::vector<Prediction>(200));
      for (std::vector<Prediction>& image : images) {
        for (Prediction& one : image) {
          const float x = draw(40);
          const float y = draw(40);
          one = {{x, y, x + 8 + draw(20), y + 8 + draw(20)},
                 {draw(50), draw(50), draw(50)}};
        }
      }
      const std::vector<Detections> kept =
          nms.Run(std::vector{ListedGrid{images.data(), 0, 37},
                              ListedGrid{images.data(), 37, 163}},
                  count);
      ASSERT_EQ(kept.size(), count);
      for (int i = 0; i < count; ++i)
        EXPECT_EQ(kept[i], ByDefinition(images[i], settings));
    }
  }
}

}  // namespace
}  // namespace ds
