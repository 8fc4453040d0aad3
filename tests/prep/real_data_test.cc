// The expected counts were made with Python, independently of this project.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/paths.h"
#include "tests/prep/prep_testing.h"

namespace ds {
namespace {

using Json = nlohmann::json;

struct Known {
  std::string folder;
  int images = 0;
  int boxes = 0;
  int ignored = 0;
  std::string commonest_class;
  int its_boxes = 0;
  std::map<std::string, int> splits;
};

void PrintTo(const Known& known, std::ostream* out) { *out << known.folder; }

class RealData : public DsprepTest,
                 public testing::WithParamInterface<Known> {};

TEST_P(RealData, KeepsItsCountsInEveryFormat) {
  SKIP_WITHOUT_SHARED_DATA();
  const Known& known = GetParam();
  const std::string source = SharedData(known.folder);
  const Json stats = Json::parse(Succeed("stats --json", {source}));
  EXPECT_EQ(stats["images"], known.images);
  EXPECT_EQ(stats["boxes"], known.boxes);
  EXPECT_EQ(stats["ignored"], known.ignored);
  EXPECT_EQ(stats["classes"][known.commonest_class], known.its_boxes);
  EXPECT_EQ(stats["splits"], Json(known.splits));

  for (const std::string format : {"rec", "kitti", "voc", "yolo", "coco"}) {
    SCOPED_TRACE(format);
    const int regions = format == "voc" || format == "yolo" ? 0 : known.ignored;
    const auto row = [&](std::string_view title, int boxes) {
      return HasRow(
          fmt::format("{} {} {}", title, known.images, WithCommas(boxes)));
    };
    EXPECT_THAT(Succeed("convert -o out --to " + format, {source}),
                testing::AllOf(row("read", known.boxes + known.ignored),
                               row("written", known.boxes + regions)));
    Json after = Json::parse(Succeed("stats --json out"));
    Json expected = stats;
    expected["ignored"] = regions;
    if (known.splits.empty() && (format == "rec" || format == "yolo")) {
      expected["splits"] = {{"train", known.images}};
    }
    for (const auto& [name, count] : stats["classes"].items()) {
      std::string spelled = name;
      if (format == "kitti") std::ranges::replace(spelled, ' ', '_');
      expected["classes"].erase(name);
      expected["classes"][spelled] = count;
    }
    EXPECT_EQ(after, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Shared, RealData,
    testing::ValuesIn(std::vector<Known>{
        {"bccd",
         364,
         4888,
         0,
         "RBC",
         4155,
         {{"train", 205}, {"val", 87}, {"test", 72}}},
        {"raccoon", 200, 217, 0, "raccoon", 217},
        {"cones-cubes-yolo",
         510,
         1191,
         0,
         "cone",
         762,
         {{"train", 323}, {"val", 124}, {"test", 63}}},
        {"construction-darknet",
         181,
         704,
         0,
         "Wooden_pallet",
         305,
         {{"train", 181}}},
        {"kitti-tiny", 75, 311, 188, "Car", 209, {{"train", 50}, {"val", 25}}},
        {"kitti-png", 3, 6, 4, "Car", 2, {{"train", 3}}},
        {"tiny-coco", 100, 842, 10, "bottle", 46, {{"train", 50}, {"val", 50}}},
        {"phone-pens/roboflow-coco",
         25,
         26,
         0,
         "pen",
         26,
         {{"train", 18}, {"val", 5}, {"test", 2}}},
        {"phone-pens/exif-originals", 4, 4, 0, "pen", 4},
    }));

using RealForms = DsprepTest;

TEST_F(RealForms, OfTheSameBoxesAgreeWithinAPixel) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::string root =
      SharedData("format-samples/review-metrics/data/database/gts/");
  Succeed("convert -o voc --to coco", {root + "pascalvoc_format"});
  const Dataset voc = Open("voc");
  std::map<std::string_view, const Sample*> by_stem;
  for (const Sample& sample : voc.samples)
    by_stem[StemOf(sample.name)] = &sample;
  ASSERT_EQ(by_stem.size(), 100);

  // Darknet's files have no sizes, so all are compared as YOLO.
  for (const std::string form :
       {"yolo_format", "coco_format_v1", "coco_format_v2"}) {
    SCOPED_TRACE(form);
    Succeed("convert -o out --to yolo", {root + form});
    const Dataset other = Open("out");
    int matched = 0;
    for (const Sample& sample : other.samples) {
      const Sample& twin = *by_stem.at(StemOf(sample.name));
      EXPECT_EQ(sample.objects.size(), twin.objects.size());
      for (const Object& object : sample.objects) {
        const Box box = object.written.In(*twin.size());
        matched += std::ranges::any_of(twin.objects, [&](const Object& o) {
          const Box near = twin.BoxOf(o);
          return voc.classes[o.label] == other.classes[object.label] &&
                 std::max({std::abs(near.x_min - box.x_min),
                           std::abs(near.y_min - box.y_min),
                           std::abs(near.x_max - box.x_max),
                           std::abs(near.y_max - box.y_max)}) < 1.01;
        });
      }
    }
    EXPECT_EQ(matched, 273);
  }
}

}  // namespace
}  // namespace ds
