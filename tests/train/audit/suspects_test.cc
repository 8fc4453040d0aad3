#include "train/audit/suspects.h"

#include "tests/support/testing.h"

namespace ds {
namespace {

using enum Suspect::Kind;

constexpr Box kCat = {10, 10, 50, 50};
constexpr Box kNeighbour = {40, 10, 80, 50};
constexpr Box kElsewhere = {100, 100, 140, 140};

class Suspects : public testing::Test {
 protected:
  // One more image, besides ten on which the model and the labels agree.
  std::vector<Suspect> Of(const std::vector<Object>& objects, Detections seen) {
    dataset_ = {.classes = {"cat", "dog"}};
    dataset_.samples.assign(
        10, {.objects = {Label(kCat, 0), Label(kElsewhere, 1)}});
    dataset_.samples.push_back({.objects = objects});
    std::vector<Detections> detections(10,
                                       {{kCat, 0.9, 0}, {kElsewhere, 0.6, 1}});
    detections.push_back(std::move(seen));
    return FindSuspects(dataset_, detections);
  }

  static Object Label(const Box& box, int label, bool ignore = false) {
    return {.label = label, .written = WrittenBox::Of(box), .ignore = ignore};
  }

  Dataset dataset_;
};

TEST_F(Suspects, EachKindIsFoundAtItsBox) {
  const auto unlabelled = Of({}, {{kCat, 0.9, 0}});
  ASSERT_EQ(unlabelled.size(), 1);
  EXPECT_EQ(unlabelled[0].kind, kUnlabelled);
  EXPECT_EQ(unlabelled[0].detection.box, kCat);

  const auto wrong = Of({Label(kCat, 1)}, {{kCat, 0.9, 0}, {kCat, 0.05, 1}});
  ASSERT_EQ(wrong.size(), 1);
  EXPECT_EQ(wrong[0].kind, kWrongClass);
  EXPECT_EQ(wrong[0].object, dataset_.samples.back().objects.data());

  const auto loose = Of({Label({25, 10, 65, 50}, 0)}, {{kCat, 0.9, 0}});
  ASSERT_EQ(loose.size(), 1);
  EXPECT_EQ(loose[0].kind, kLoose);
}

TEST_F(Suspects, NearMissesAreLeftAlone) {
  EXPECT_THAT(Of({Label({12, 10, 52, 50}, 0)}, {{kCat, 0.9, 0}}),
              testing::IsEmpty());
  EXPECT_THAT(Of({}, {{kCat, 0.15, 0}}), testing::IsEmpty());
  EXPECT_THAT(Of({Label(kCat, 1)}, {{kCat, 0.6, 0}, {kCat, 0.55, 1}}),
              testing::IsEmpty());
  EXPECT_THAT(
      Of({Label({0, 0, 90, 90}, Object::kNoClass, true)}, {{kCat, 0.9, 0}}),
      testing::IsEmpty());
}

TEST_F(Suspects, ANeighboursBoxExcusesNothing) {
  const auto found =
      Of({Label(kNeighbour, 0)}, {{kCat, 0.9, 0}, {kNeighbour, 0.8, 0}});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].kind, kUnlabelled);
  EXPECT_EQ(found[0].detection.box, kCat);
}

TEST_F(Suspects, ABoxThatAnotherDetectionBearsOutIsLeftAlone) {
  constexpr Box kShifted = {22, 10, 62, 50};
  EXPECT_THAT(Of({Label(kShifted, 0)}, {{kCat, 0.9, 0}}), testing::SizeIs(1));
  EXPECT_THAT(Of({Label(kShifted, 0)}, {{kCat, 0.9, 0}, {kShifted, 0.8, 0}}),
              testing::IsEmpty());
}

TEST_F(Suspects, ABoxThatIsFarTooLargeIsFoundAfterOneThatIsShifted) {
  const auto found =
      Of({Label({0, 0, 60, 60}, 0), Label({120, 100, 160, 140}, 0)},
         {{kCat, 0.9, 0}, {kElsewhere, 0.9, 0}});
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].detection.box, kElsewhere);
  EXPECT_FLOAT_EQ(found[1].suspicion, 0.5);
}

TEST_F(Suspects, AFaintSightingTellsTheClassOfALabelledObject) {
  const auto found =
      Of({Label(kCat, 1)}, {{kCat, 0.3, 0}, {kElsewhere, 0.3, 0}});
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].kind, kWrongClass);
  EXPECT_FLOAT_EQ(found[0].suspicion, 1);
  EXPECT_FLOAT_EQ(found[1].suspicion, 1 / 3.f);
}

TEST_F(Suspects, AScoreCountsByWhatItsClassUsuallyGets) {
  const auto found = Of({}, {{kCat, 0.7, 0}, {kElsewhere, 0.6, 1}});
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].detection.label, 1);
}

}  // namespace
}  // namespace ds
