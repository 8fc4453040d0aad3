#include "train/choose/choices.h"

#include "base/random.h"
#include "formats/spec/lower.h"
#include "tests/support/testing.h"
#include "validate/training_input.h"

namespace ds {
namespace {

Dataset DatasetOf(int images, Size size, float side, int boxes = 1) {
  Dataset dataset = {.classes = {"zebra", "Ant"}};
  const Object object = {.written = WrittenBox::Of({0, 0, side, side})};
  dataset.samples.assign(
      images, {.declared_size = size, .objects = std::vector(boxes, object)});
  return dataset;
}

// Passes the rules of specs, too.
Experiment Chosen(const Dataset& dataset, const Wishes& wishes = {}) {
  SpecRequest request = {
      .path = "data",
      .chosen = {"dataset_config.data_sources.dataset_path=data"}};
  for (const Choice& choice : Choose(dataset, wishes)) {
    EXPECT_FALSE(choice.reason.empty());
    request.chosen.append_range(choice.assignments);
  }
  return LoadExperiment(request).value();
}

TEST(Choices, ClassesKeepTheirOrderAndSpelling) {
  Dataset dataset = DatasetOf(50, {640, 480}, 40);
  dataset.classes = {"zebra", "Ant", "a \"b\", [c]", "ü"};
  EXPECT_EQ(Chosen(dataset).classes, dataset.classes);
}

TEST(Choices, TheInputHasTheImagesShapeAndGrowsAsBoxesShrink) {
  const auto input = [](Size size, float side, bool cuda = false) {
    return Chosen(DatasetOf(50, size, side), {.cuda = cuda}).input.size;
  };
  EXPECT_EQ(input({640, 480}, 300), (Size{256, 192}));
  EXPECT_EQ(input({640, 480}, 36), (Size{320, 256}));
  EXPECT_EQ(input({480, 640}, 36), (Size{256, 320}));
  EXPECT_EQ(input({640, 480}, 18), (Size{640, 480}));
  EXPECT_EQ(input({1242, 375}, 36), (Size{608, 192}));
  EXPECT_EQ(input({640, 480}, 36, /*cuda=*/true), (Size{576, 448}));
  EXPECT_EQ(input({96, 64}, 40), (Size{96, 64}));
}

TEST(Choices, ARareClassOfSmallBoxesCounts) {
  Dataset dataset = DatasetOf(100, {640, 480}, 200, 10);
  for (int i = 0; i < 30; ++i) {
    dataset.samples[i].objects[0] = {.label = 1,
                                     .written = WrittenBox::Of({0, 0, 24, 24})};
  }
  EXPECT_EQ(Chosen(dataset).input.size, (Size{480, 352}));
}

TEST(Choices, TheCapFollowsTheFullestImage) {
  const auto cap = [](int boxes) {
    return std::get<DsnetConfig>(
               Chosen(DatasetOf(9, {640, 480}, 40, boxes)).detector)
        .top_k;
  };
  EXPECT_EQ(cap(3), 100);
  EXPECT_EQ(cap(400), 800);
}

TEST(Choices, LeftAndRightAreNotFlipped) {
  Dataset dataset = DatasetOf(9, {640, 480}, 40);
  const auto flip = [&] {
    return std::get<CropAugmentation>(Chosen(dataset).augmentation)
        .horizontal_flip;
  };
  EXPECT_EQ(flip(), 0.5);
  dataset.classes = {"turn_left", "Turn_Right"};
  EXPECT_EQ(flip(), 0);
}

TEST(Choices, OnlyTheLengthFollowsTheEpochsAndTheTimeLimit) {
  const Dataset dataset = DatasetOf(300, {640, 480}, 40);
  const Experiment plain = Chosen(dataset);
  for (const Wishes& wishes :
       {Wishes{.epochs = 900}, Wishes{.has_time_limit = true}}) {
    Experiment longer = Chosen(dataset, wishes);
    EXPECT_GT(longer.training.epochs, plain.training.epochs);
    longer.training.epochs = plain.training.epochs;
    EXPECT_EQ(longer, plain);
  }
}

TEST(Choices, FourCardsSeeTwiceTheImagesInHalfTheSteps) {
  const Dataset dataset = DatasetOf(2500, {640, 480}, 40);
  const TrainingConfig one = Chosen(dataset, {.cuda = true}).training;
  const TrainingConfig four =
      Chosen(dataset, {.cuda = true, .ranks = 4}).training;
  EXPECT_EQ(one.epochs, 60);
  EXPECT_EQ(four.epochs, 120);
  EXPECT_EQ(four.batch_size, one.batch_size);
  EXPECT_NEAR(four.schedule.max_rate / one.schedule.max_rate, std::sqrt(2),
              0.03);
}

TEST(Choices, AnyDatasetGivesAValidSpec) {
  Random random({5});
  for (int trial = 0; trial < 60; ++trial) {
    const auto draw = [&](double most) -> int {
      return std::pow(most, random.Uniform());
    };
    const Dataset dataset = DatasetOf(draw(3000), {draw(20'000), draw(20'000)},
                                      draw(5000), draw(4) - 1);
    const Experiment experiment = Chosen(dataset, {.cuda = random.Chance(0.5)});
    EXPECT_LE(experiment.input.size.Area(), 1500 * 1500);
    EXPECT_LE(experiment.training.batch_size, dataset.samples.size());
  }
}

}  // namespace
}  // namespace ds
