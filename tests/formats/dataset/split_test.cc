#include "formats/dataset/split.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <set>

#include "base/random.h"
#include "examples/shapes/shapes.h"
#include "formats/dataset/anchors.h"
#include "formats/image/image.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;

void Add(Dataset& dataset, const std::string& name,
         const std::vector<int>& labels, std::string_view split = "") {
  Sample& sample = dataset.samples.emplace_back();
  sample.name = name;
  sample.split = split;
  for (const int label : labels) sample.objects.push_back({.label = label});
}

// Sorted by class, as TAO's "random" split cannot take it: `counts[c]` images
// of class c, whose names have no counter.
Dataset Sorted(const std::vector<int>& counts) {
  Dataset dataset = {.classes = std::vector<std::string>(counts.size())};
  for (int label = 0; label < std::ssize(counts); ++label) {
    for (int i = 0; i < counts[label]; ++i) {
      const uint64_t id = Random({0u + label, 0u + i}).Bits();
      Add(dataset, fmt::format("{}-{:x}z.jpg", label, id), {label});
    }
  }
  return dataset;
}

std::set<std::string> HeldOut(Dataset dataset, double percent, uint64_t seed) {
  HoldOut(dataset, percent, seed);
  std::set<std::string> names;
  for (const Sample& sample : dataset.samples) {
    if (sample.split == kValSplit) names.insert(sample.name);
  }
  return names;
}

TEST(HoldOut, GivesEachClassItsShare) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::vector<int> held(3);
    for (const std::string& name : HeldOut(Sorted({200, 50, 5}), 20, seed)) {
      ++held[name[0] - '0'];
    }
    EXPECT_THAT(held, ElementsAre(40, 10, 1));
  }
}

TEST(HoldOut, DependsOnTheSeedAndNotOnTheOrder) {
  const Dataset dataset = Sorted({60, 40});
  Dataset reversed = dataset;
  std::ranges::reverse(reversed.samples);
  EXPECT_EQ(HeldOut(dataset, 20, 1), HeldOut(reversed, 20, 1));
  EXPECT_NE(HeldOut(dataset, 20, 1), HeldOut(dataset, 20, 2));
}

TEST(HoldOut, AddingImagesMovesFewOthers) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const auto before = HeldOut(Sorted({300, 200}), 20, seed);
    const auto after = HeldOut(Sorted({330, 220}), 20, seed);
    EXPECT_GE(
        std::ranges::count_if(
            before, [&](const auto& name) { return after.contains(name); }),
        90);
  }
}

TEST(HoldOut, KeepsAClassWithOneImageInTraining) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    for (const std::string& name : HeldOut(Sorted({9, 1}), 50, seed)) {
      EXPECT_EQ(name[0], '0');
    }
  }
}

TEST(HoldOut, TakesAtLeastOneAndNeverAll) {
  EXPECT_EQ(HeldOut(Sorted({3}), 1, 0).size(), 1);
  EXPECT_EQ(HeldOut(Sorted({3}), 99, 0).size(), 2);
  EXPECT_EQ(HeldOut(Sorted({1}), 50, 0).size(), 0);
  EXPECT_EQ(HeldOut(Sorted({3}), 0, 0).size(), 0);
}

TEST(HoldOut, DividesOnlyTheTrainingSplit) {
  Dataset dataset = Sorted({10});
  Add(dataset, "kept.jpg", {0}, kTestSplit);
  EXPECT_EQ(HoldOut(dataset, 20), 2);
  EXPECT_EQ(std::ranges::count(dataset.samples, kTrainSplit, &Sample::split),
            8);
  EXPECT_EQ(dataset.samples.back().split, kTestSplit);
}

TEST(HoldOut, KeepsAugmentedCopiesTogether) {
  Dataset dataset = {.classes = {"a"}};
  for (int i = 0; i < 90; ++i) {
    Add(dataset, fmt::format("p{}x_jpg.rf.{:032x}.jpg", i / 3, i), {0});
  }
  EXPECT_EQ(HoldOut(dataset, 20), 18);
  for (int i = 0; i < 90; ++i) {
    EXPECT_EQ(dataset.samples[i].split, dataset.samples[i / 3 * 3].split);
  }
}

Dataset Videos(int count, int frames) {
  Dataset dataset = {.classes = {"a"}};
  for (int i = 0; i < count * frames; ++i) {
    Add(dataset, fmt::format("v{}_frame{:04}.jpg", i / frames, i % frames),
        {0});
  }
  return dataset;
}

// Neighbouring frames that are on different sides.
int CountCuts(const Dataset& dataset, int frames) {
  int cuts = 0;
  for (int i = 1; i < std::ssize(dataset.samples); ++i) {
    cuts += i % frames > 0 &&
            dataset.samples[i].split != dataset.samples[i - 1].split;
  }
  return cuts;
}

TEST(HoldOut, KeepsVideosWholeWhereThatComesClose) {
  Dataset dataset = Videos(6, 20);
  EXPECT_EQ(HoldOut(dataset, 20), 20);
  EXPECT_EQ(CountCuts(dataset, 20), 0);
}

TEST(HoldOut, CutsASingleVideoInFewPlaces) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Dataset dataset = Videos(1, 1000);
    EXPECT_NEAR(HoldOut(dataset, 20, seed), 200, 32);
    EXPECT_LE(CountCuts(dataset, 1000), 8);
  }
}

TEST(HoldOut, KeepsResizedAndMirroredCopiesTogether) {
  const TempFolder temp;
  Dataset dataset = PlanShapes({.count = 20, .size = {256, 192}});
  for (int i = 0; i < 20; ++i) {
    Sample twin = dataset.samples[i];
    const cv::Mat pixels = DrawShapes(twin);
    dataset.samples[i].image.path = temp.Write(twin.name, *EncodeJpeg(pixels));
    cv::Mat mirrored;
    cv::flip(ResizeImage(pixels, {128, 96}), mirrored, 1);
    twin.name = fmt::format("{:c}.jpg", 'a' + i);
    twin.image.path = temp.Write(twin.name, *EncodeJpeg(mirrored));
    for (Object& object : twin.objects) {
      const auto [left, top, right, bottom] = object.written.values;
      object.written.values = {128 - right / 2, top / 2, 128 - left / 2,
                               bottom / 2};
    }
    dataset.samples.push_back(twin);
  }
  ProbeImages(dataset);
  EXPECT_EQ(HoldOut(dataset, 50), 20);
  for (int i = 0; i < 20; ++i) {
    EXPECT_EQ(dataset.samples[i].split, dataset.samples[i + 20].split) << i;
  }
}

TEST(Anchors, FindPlantedClustersSmallestFirst) {
  const std::vector<Shape> planted = {{10, 14}, {60, 25}, {30, 90}, {200, 180}};
  Random random({1});
  std::vector<Shape> shapes;
  for (int i = 0; i < 2000; ++i) {
    const Shape centre = planted[random.Below(4)];
    shapes.push_back(
        {centre.width * static_cast<float>(random.Uniform(.9, 1.1)),
         centre.height * static_cast<float>(random.Uniform(.9, 1.1))});
  }
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const auto anchors = ClusterAnchors(shapes, {.count = 4, .seed = seed});
    ASSERT_EQ(anchors.size(), 4);
    for (int i = 0; i < 4; ++i) EXPECT_GT(Iou(anchors[i], planted[i]), 0.97);
    EXPECT_EQ(anchors, ClusterAnchors(shapes, {.count = 4, .seed = seed}));
  }
}

TEST(Anchors, AreNoMoreThanTheDistinctShapes) {
  const std::vector<Shape> shapes = {{8, 8}, {2, 2}, {8, 8}};
  EXPECT_THAT(ClusterAnchors(shapes), ElementsAre(Shape{2, 2}, Shape{8, 8}));
  const AnchorFit fit = MeasureAnchors(shapes, {{Shape{8, 8}}});
  EXPECT_DOUBLE_EQ(fit.mean_iou, (2 + 4.0 / 64) / 3);
  EXPECT_DOUBLE_EQ(fit.share_covered, 2.0 / 3);
}

TEST(Anchors, SeeBoxesAsTheNetworkDoes) {
  const WrittenBox box = WrittenBox::Of({0, 0, 40, 40});
  const Dataset dataset = {
      .samples = {
          {.declared_size = Size{400, 200},
           .objects = {{.written = box}, {.written = box, .ignore = true}}}}};
  EXPECT_THAT(ShapesAtInput(dataset, {100, 100}, FitMode::kLetterbox),
              ElementsAre(Shape{10, 10}));
  EXPECT_THAT(ShapesAtInput(dataset, {100, 100}, FitMode::kStretch),
              ElementsAre(Shape{10, 20}));
}

}  // namespace
}  // namespace ds
