#include "train/eval/evaluator.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/files.h"
#include "base/paths.h"
#include "base/random.h"
#include "tests/support/testing.h"
#include "train/eval/selection.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const EvaluationConfig kIntegrate = {.eleven_points = false};

// A square in a row of them, none of which touch.
Box Slot(int index, float side = 50) {
  const float left = 200.f * static_cast<float>(index);
  return {left, 0, left + side, side};
}

Object At(Box box, int label = 0) {
  return {.label = label, .written = WrittenBox::Of(box)};
}

Scores ScoreImage(std::vector<Object> objects, const Detections& detections,
                  const EvaluationConfig& config = kIntegrate,
                  const InputConfig& input = {}) {
  const Dataset dataset = {.classes = {"cat", "dog"},
                           .samples = {{.declared_size = Size{2000, 1000},
                                        .objects = std::move(objects)}}};
  return Score(dataset, {&detections, 1}, config, input);
}

TEST(Score, MatchesACaseWorkedByHand) {
  // Hit, false alarm, duplicate, hit, of three objects: precision is 1 up to a
  // recall of 1/3, and 1/2 up to 2/3.
  const std::vector<Object> objects = {At(Slot(0)), At(Slot(1)), At(Slot(2))};
  const Detections found = {
      {Slot(1), 0.6}, {Slot(0), 0.9}, {Slot(5), 0.8}, {Slot(0), 0.7}};
  const Scores scores = ScoreImage(objects, found);
  const ClassScores& cat = scores.classes[0];
  EXPECT_DOUBLE_EQ(cat.ap, 0.5);
  EXPECT_DOUBLE_EQ(ScoreImage(objects, found, {}).classes[0].ap, 5.5 / 11);
  EXPECT_DOUBLE_EQ(scores.map50(), (34 + 33 * 0.5) / 101);
  EXPECT_EQ(cat.curve[33], 1);
  EXPECT_EQ(cat.curve[34], 0.5);
  EXPECT_EQ(cat.curve[67], 0);
  EXPECT_EQ(cat.threshold, 0.6f);
  EXPECT_DOUBLE_EQ(cat.best.value_or(OperatingPoint{}).f1, 4.0 / 7);
}

TEST(Score, AClassWithoutObjectsCountsAsZeroForTaoAndNotAtAllForCoco) {
  const Scores scores = ScoreImage({At(Slot(0))}, {{Slot(0), 1}});
  EXPECT_DOUBLE_EQ(scores.mean_ap, 0.5);
  EXPECT_DOUBLE_EQ(scores.map50_95(), 1);
  EXPECT_TRUE(std::isnan(scores.classes[1].ap50));
  EXPECT_TRUE(std::isnan(ScoreImage({}, {{Slot(0), 1}}).map50()));
}

TEST(Score, DifficultObjectsAndRegionsAreNeitherHitsNorMisses) {
  std::vector<Object> objects = {At(Slot(0)), At(Slot(1)), At(Slot(2)),
                                 At(Slot(3, 150), Object::kNoClass),
                                 At(Slot(4, 150), 1)};
  objects[1].difficult = objects[2].difficult = true;
  objects[3].ignore = objects[4].ignore = true;
  Detections found = {
      {Slot(1), 0.9}, {Slot(3, 20), 0.8}, {Slot(3, 30), 0.7}, {Slot(0), 0.1}};
  EXPECT_EQ(ScoreImage(objects, found).classes[0].objects, 1);
  EXPECT_DOUBLE_EQ(ScoreImage(objects, found).classes[0].ap, 1);
  EXPECT_DOUBLE_EQ(ScoreImage(objects, found).map50_95(), 1);

  found.push_back({Slot(4, 20), 0.5});  // A crowd of dogs excuses no cat.
  EXPECT_DOUBLE_EQ(ScoreImage(objects, found).classes[0].ap, 0.5);
}

TEST(Score, EachClassHasItsOwnIou) {
  const Scores scores =
      ScoreImage({At({0, 0, 10, 10}, 0), At({0, 0, 10, 10}, 1)},
                 {{{0, 0, 10, 7}, 1, 0}, {{0, 0, 10, 7}, 1, 1}},
                 {.classes = {{.iou = 0.7}, {.iou = 0.71}}});
  EXPECT_DOUBLE_EQ(scores.classes[0].ap, 1);
  EXPECT_DOUBLE_EQ(scores.classes[1].ap, 0);
  EXPECT_NEAR(scores.map50_95(), 0.5, 1e-12);
}

TEST(Score, LimitsOnSizeAreInInputPixelsAndLeaveCocoAlone) {
  // The image shrinks by 4, so the limits are 40 and 120 source pixels.
  const Scores scores =
      ScoreImage({At(Slot(0, 40)), At(Slot(1, 39)), At(Slot(2, 121))},
                 {{Slot(1, 41), 0.9}, {Slot(5, 30), 0.8}, {Slot(0, 40), 0.7}},
                 {.classes = {{.min_box = {10, 10}, .max_box = {30, 30}}}},
                 {.size = {500, 500}});
  EXPECT_EQ(scores.classes[0].objects, 1);
  EXPECT_DOUBLE_EQ(scores.classes[0].ap, 1);
  EXPECT_LT(scores.map50(), 0.6);
}

TEST(Score, OnlyCocoStopsAtAHundredDetections) {
  std::vector<Object> objects;
  Detections found;
  for (int i = 0; i < 200; ++i) {
    objects.push_back(At(Slot(i)));
    found.push_back({Slot(i), 1});
  }
  const Scores scores = ScoreImage(objects, found);
  EXPECT_DOUBLE_EQ(scores.classes[0].ap, 1);
  EXPECT_DOUBLE_EQ(scores.map50(), 51.0 / 101);
}

TEST(Score, ConfusionShowsWhatEachObjectWasTakenFor) {
  const Scores scores = ScoreImage(
      {At(Slot(0), 0), At(Slot(1), 0), At(Slot(2), 0), At(Slot(3), 1)},
      {{Slot(0), 0.8, 0},
       {Slot(1), 0.9, 1},
       {Slot(7), 0.9, 1},
       {Slot(8), 0.1, 0},
       {Slot(9), NAN, 0}});
  EXPECT_THAT(scores.confusion,
              ElementsAre(ElementsAre(1, 1, 1), ElementsAre(0, 0, 1),
                          ElementsAre(0, 1, 0)));
}

TEST(Score, ThousandsOfClassesAreScoredWithoutTheirMatrix) {
  Dataset dataset = {.samples = {{.declared_size = Size{2000, 1000},
                                  .objects = {At(Slot(0), 1500)}}}};
  dataset.classes.resize(kMostConfusedClasses + 1);
  const Detections found = {{Slot(0), 1, 1500}};
  const Scores scores = Score(dataset, {&found, 1});
  EXPECT_EQ(scores.map50(), 1);
  EXPECT_TRUE(scores.confusion.empty());
  EXPECT_THAT(scores.Commonest(2), ElementsAre(0, 1500));
}

// Reads files with rows of "class [score] left top a b", in VOC's inclusive
// pixels. Detections of classes without objects are dropped, as the references'
// own programs do.
Scores ScoreRows(const std::string& truths, const std::string& results,
                 bool sizes, float iou, bool eleven_points) {
  const auto read_box = [&](std::istream& row) {
    Box box;
    row >> box.x_min >> box.y_min >> box.x_max >> box.y_max;
    box.x_max += 1 + (sizes ? box.x_min : 0);
    box.y_max += 1 + (sizes ? box.y_min : 0);
    return box;
  };
  Dataset dataset;
  const auto label_of = [&](const std::string& name) {
    return static_cast<int>(std::ranges::find(dataset.classes, name) -
                            dataset.classes.begin());
  };
  for (const std::string& path : Glob(SharedData(truths + "/*.txt"))) {
    Sample& sample =
        dataset.samples.emplace_back(Sample{std::string(NameOf(path))});
    std::istringstream rows(ReadFile(path).value());
    for (std::string name; rows >> name;) {
      if (label_of(name) == std::ssize(dataset.classes))
        dataset.classes.push_back(name);
      sample.objects.push_back(At(read_box(rows), label_of(name)));
    }
  }
  std::vector<Detections> found;
  for (const Sample& sample : dataset.samples) {
    std::istringstream rows(
        ReadFile(SharedData(JoinPath(results, sample.name))).value_or(""));
    found.emplace_back();
    float score = 0;
    for (std::string name; rows >> name >> score;) {
      found.back().push_back({read_box(rows), score, label_of(name)});
    }
  }
  return Score(dataset, found,
               {.eleven_points = eleven_points,
                .classes = {dataset.classes.size(), ClassEvaluation{iou}}});
}

TEST(Score, GivesPadillasTwoFigures) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto ap = [](bool eleven_points) {
    return ScoreRows("format-samples/padilla-metrics/groundtruths",
                     "format-samples/padilla-metrics/detections", true, 0.3,
                     eleven_points)
        .mean_ap;
  };
  EXPECT_NEAR(ap(false), 0.2457, 5e-5);
  EXPECT_NEAR(ap(true), 0.2684, 5e-5);
}

TEST(Score, GivesCartuchosFigures) {
  SKIP_WITHOUT_SHARED_DATA();
  const Scores scores = ScoreRows(
      "format-samples/cartucho-map/input/ground-truth",
      "format-samples/cartucho-map/input/detection-results", false, 0.5, false);
  ASSERT_EQ(scores.classes.size(), 30);
  EXPECT_NEAR(scores.mean_ap, 0.3105, 5e-5);
  for (const auto& [name, ap] :
       std::map<std::string, double>{{"bed", 0.8594},
                                     {"book", 0.1752},
                                     {"chair", 0.5384},
                                     {"sofa", 0.9048}}) {
    EXPECT_NEAR(std::ranges::find(scores.classes, name, &ClassScores::name)->ap,
                ap, 5e-5)
        << name;
  }
}

Dataset WithSplits(const std::vector<std::string>& splits) {
  Dataset dataset = {.split_names = {{"val", "valid"}}};
  for (const std::string& split : splits) {
    dataset.problems.push_back(
        {.sample = static_cast<int>(dataset.samples.size())});
    dataset.samples.push_back({.split = split});
  }
  return dataset;
}

TEST(KeepSplit, PrefersValThenTestThenAll) {
  const auto kept = [](std::string_view split,
                       const std::vector<std::string>& splits) {
    Dataset dataset = WithSplits(splits);
    EXPECT_OK(KeepSplit(split, dataset));
    EXPECT_EQ(dataset.problems.size(), dataset.samples.size());
    EXPECT_EQ(dataset.problems.back().sample + 1, dataset.samples.size());
    std::string names;
    for (const Sample& sample : dataset.samples) names += sample.split + ";";
    return names;
  };
  EXPECT_EQ(kept("", {"train", "test", "val"}), "val;");
  EXPECT_EQ(kept("", {"train", "test"}), "test;");
  EXPECT_EQ(kept("", {"", ""}), ";;");
  EXPECT_EQ(kept("valid", {"train", "val"}), "val;");
  EXPECT_EQ(kept("all", {"train", "val"}), "train;val;");

  Dataset dataset = WithSplits({"train", "val"});
  EXPECT_THAT(Describe(KeepSplit("test", dataset)),
              HasSubstr("all, train, val"));
}

TEST(AdoptClasses, GoesByNameNotByPosition) {
  Dataset dataset = {
      .classes = {"Van", "tram", "Traffic light", "Car"},
      .samples = {{.objects = {At({}, 0), At({}, 1), At({}, 2), At({}, 3),
                               At({}, Object::kNoClass)}}}};
  Dataset strange = dataset;
  ASSERT_OK(AdoptClasses({"car", "traffic_light"}, {{"van", "car"}}, dataset));
  std::vector<int> labels;
  for (const Object& object : dataset.samples[0].objects)
    labels.push_back(object.label);
  EXPECT_THAT(labels, ElementsAre(0, 1, 0, Object::kNoClass));
  EXPECT_THAT(Describe(AdoptClasses({"bird"}, {}, strange)),
              HasSubstr("the model knows bird"));
}

}  // namespace
}  // namespace ds
