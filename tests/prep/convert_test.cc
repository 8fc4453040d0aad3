#include <algorithm>
#include <filesystem>
#include <opencv2/imgproc.hpp>

#include "base/paths.h"
#include "base/random.h"
#include "formats/dataset/fit.h"
#include "formats/image/image.h"
#include "formats/labels/dataset_writer.h"
#include "tests/prep/prep_testing.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::array kFormats = {Format::kKitti, Format::kVoc, Format::kYolo,
                                 Format::kCoco, Format::kRecords};

// Fractional boxes, some at the edges, on images of many sizes; with splits,
// backgrounds, regions, an unused class and names that need care.
Dataset RandomDataset(uint64_t seed) {
  Random random({seed});
  Dataset dataset = {.classes = {"zebra", "no", "unused", "R&D<é>", "7"}};
  for (int i = 0; i < 18; ++i) {
    const Size size = {static_cast<int>(random.Uniform(40, i ? 300 : 4000)),
                       static_cast<int>(random.Uniform(40, 200))};
    Sample& sample = dataset.samples.emplace_back();
    sample.name = fmt::format("{:c}é v1.{}.png", 'a' + i, random.Below(1000));
    sample.split = std::array{kTrainSplit, kValSplit, kTestSplit}[i / 6];
    sample.declared_size = size;
    for (int k = 0; k < (i % 6 == 5 ? 0 : 4); ++k) {
      const auto edge = [&](int side, double from, double to, double border) {
        return static_cast<float>(
            side * (random.Chance(0.15) ? border : random.Uniform(from, to)));
      };
      const Box box = {
          edge(size.width, 0, .45, 0), edge(size.height, 0, .45, 0),
          edge(size.width, .55, 1, 1), edge(size.height, .55, 1, 1)};
      sample.objects.push_back({.label = k < 2 ? k : k + 1,
                                .written = WrittenBox::Of(box),
                                .difficult = random.Chance(0.2)});
    }
    if (i % 6 != 1) continue;
    sample.objects.push_back({.label = Object::kNoClass,
                              .written = WrittenBox::Of({1.5, 2, 30, 20.25}),
                              .ignore = true});
  }
  return dataset;
}

void ExpectNear(const Box& found, const Box& expected, float tolerance) {
  EXPECT_NEAR(found.x_min, expected.x_min, tolerance);
  EXPECT_NEAR(found.y_min, expected.y_min, tolerance);
  EXPECT_NEAR(found.x_max, expected.x_max, tolerance);
  EXPECT_NEAR(found.y_max, expected.y_max, tolerance);
}

// Checks all that both formats can hold.
void ExpectSame(Dataset found, const Dataset& original, Format from,
                Format to) {
  const auto both_hold = [&](Format a, Format b, Format c = Format::kRecords) {
    return (from == a || from == b || from == c) &&
           (to == a || to == b || to == c);
  };
  EXPECT_EQ(found.classes, original.classes);
  ASSERT_EQ(found.samples.size(), original.samples.size());
  std::ranges::sort(found.samples, {}, &Sample::name);
  for (size_t i = 0; i < found.samples.size(); ++i) {
    const Sample& sample = found.samples[i];
    Sample expected = original.samples[i];
    if (!both_hold(Format::kKitti, Format::kCoco)) {
      std::erase_if(expected.objects, [](const Object& o) { return o.ignore; });
    }
    EXPECT_EQ(sample.name, expected.name);
    EXPECT_EQ(sample.split, expected.split);
    EXPECT_EQ(sample.size(), expected.size());
    ASSERT_EQ(sample.objects.size(), expected.objects.size());
    for (size_t k = 0; k < sample.objects.size(); ++k) {
      const Object& object = sample.objects[k];
      const Object& wanted = expected.objects[k];
      ExpectNear(sample.BoxOf(object), expected.BoxOf(wanted), 0.01);
      EXPECT_EQ(object.label, wanted.label);
      EXPECT_EQ(object.ignore, wanted.ignore);
      if (!both_hold(Format::kVoc, Format::kVoc)) continue;
      EXPECT_EQ(object.difficult, wanted.difficult);
    }
  }
}

cv::Mat PixelsOf(const Sample& sample) {
  return DecodeImage(ReadImageBytes(sample.image).value()).value();
}

Box DrawnBox(const cv::Mat& pixels) {
  cv::Mat_<uint8_t> mask(pixels.size());
  std::transform(pixels.begin<cv::Vec3b>(), pixels.end<cv::Vec3b>(),
                 mask.begin(), IsShapePixel);
  const cv::Rect2f area = cv::boundingRect(mask);
  return {area.x, area.y, area.br().x, area.br().y};
}

int64_t CountSplit(const Dataset& dataset, std::string_view split) {
  return std::ranges::count(dataset.samples, split, &Sample::split);
}

using Convert = DsprepTest;

TEST_F(Convert, EveryPairOfFormatsGivesEachBoxBack) {
  for (uint64_t seed = 0; seed < 2; ++seed) {
    const Dataset original = RandomDataset(seed);
    const auto image = [&](size_t i) {
      const Size size = *original.samples[i].size();
      return EncodePng(
          cv::Mat(size.height, size.width, CV_8UC3, cv::Scalar::all(i)));
    };
    for (const Format from : kFormats) {
      const std::string source = fmt::format("{}-{}", seed, ToString(from));
      if (from != Format::kRecords) {
        ASSERT_OK(WriteDataset(original, from, temp_ / source, image));
      } else {
        Succeed(fmt::format("kitti2rec {}-kitti -o {}", seed, source));
      }
      for (const Format to : kFormats) {
        SCOPED_TRACE(fmt::format("{} to {}", source, ToString(to)));
        Succeed(fmt::format("convert {} -o out --to {}", source, ToString(to)));
        ExpectSame(Open("out"), original,
                   from == Format::kRecords ? Format::kKitti : from, to);
      }
    }
    Succeed(fmt::format("voc2rec {}-voc -o flags", seed));
    Succeed("convert flags -o out --to voc");
    ExpectSame(Open("out"), original, Format::kVoc, Format::kVoc);
  }
}

TEST_F(Convert, AfterAnyResizeTheBoxFramesItsShape) {
  Random random({7});
  const auto side = [&] { return static_cast<int>(random.Uniform(100, 420)); };
  for (uint64_t round = 0; round < 20; ++round) {
    const std::string source = fmt::format("in{}", round);
    const Size before = {side(), side()};
    Draw(source, {.format = kFormats[random.Below(4)],
                  .count = 3,
                  .size = before,
                  .max_shapes = 1,
                  .seed = round,
                  .png = round % 3 == 0});
    Size after = {side(), side()};
    std::string flags =
        fmt::format("--resize {} --fit {}", ToString(after),
                    std::array{"letterbox", "pad", "stretch", ""}[round % 4]);
    if (round % 4 == 3) {
      flags = "--max-side 90";
      after = FitWithin(before, 90).canvas;
    }
    SCOPED_TRACE(fmt::format("{} {}", ToString(before), flags));
    Succeed(fmt::format("convert {} -o out --to {} {}", source,
                        ToString(kFormats[round % 5]), flags));
    const Dataset resized = Open("out");
    ASSERT_EQ(resized.samples.size(), 3);
    for (const Sample& sample : resized.samples) {
      const cv::Mat pixels = PixelsOf(sample);
      EXPECT_EQ((Size{pixels.cols, pixels.rows}), after);
      // JPEG blurs colour over two pixels, which wears a triangle's tips down.
      const float blur = std::max({1.f, 1.f * after.width / before.width,
                                   1.f * after.height / before.height});
      const bool pointed =
          resized.classes[sample.objects[0].label] == "triangle";
      ExpectNear(sample.BoxOf(sample.objects[0]), DrawnBox(pixels),
                 blur * (pointed ? 4 : 1.6));
    }
  }
}

TEST_F(Convert, ResizeKeepsTheFormatAndCopiesWhatFits) {
  Draw("in", {.format = Format::kVoc});
  Succeed("resize in -o out --max-side 128");
  EXPECT_EQ(Open("out").format, Format::kVoc);
  EXPECT_EQ(Contents("out/JPEGImages"), Contents("in/JPEGImages"));
}

TEST_F(Convert, TheSameInputGivesTheSameBytes) {
  Draw("in");
  const std::string command = "kitti2rec in --resize 64x64 --val-split 25 -o ";
  Succeed(command + "a --shards 2");
  Succeed(command + "b --shards 2 --threads 1");
  for (const std::string shard : {"train-00001", "val-00000"}) {
    EXPECT_EQ(temp_.Read("a/" + shard + "-of-00002.tfrecord"),
              temp_.Read("b/" + shard + "-of-00002.tfrecord"));
  }
  EXPECT_EQ(CountSplit(Open("a"), kValSplit), 5);
}

TEST_F(Convert, ValSplitKeepsCopiesOnOneSide) {
  Draw("in", {.count = 10});
  for (int i = 0; i < 10; ++i) {
    for (const auto* kind : {"images/{}.jpg", "labels/{}.txt"}) {
      const auto path = [&](const std::string& stem) {
        return temp_ / ("in/" + fmt::format(fmt::runtime(kind), stem));
      };
      std::filesystem::copy(path(fmt::format("shapes_{:05}", i)),
                            path(fmt::format("{:c}", 'a' + i)));
    }
  }
  Succeed("kitti2rec in -o out --val-split 40");
  const Dataset records = Open("out");
  std::map<std::string, std::string> sides;
  for (const Sample& sample : records.samples) {
    const std::string bytes = ReadImageBytes(sample.image).value();
    EXPECT_EQ(sides.emplace(bytes, sample.split).first->second, sample.split);
  }
  EXPECT_EQ(CountSplit(records, kValSplit), 8);
}

TEST_F(Convert, ValSplitLeavesNoFileOnBothSides) {
  Draw("in", {.format = Format::kYolo, .count = 20, .val_percent = 50});
  temp_.Write("in/data.yaml",
              "train: train/images\nval: train/images\nnc: 3\n");
  EXPECT_THAT(Succeed("convert in -o out --to rec --val-split 20"),
              AllOf(HasRow("left out: split-overlap 10"), HasRow("train 8"),
                    HasRow("val 2")));
  temp_.Write("in/data.yaml",
              "train: [train/images, val/images]\nval: val/images\nnc: 3\n");
  EXPECT_THAT(Succeed("convert in -o out --to rec --val-split 20"),
              AllOf(HasRow("left out: split-overlap 10"), HasRow("train 8"),
                    HasRow("val 12")));
}

TEST_F(Convert, ResplitMendsALeakBetweenSplits) {
  Draw("in/train", {.count = 10});
  Draw("in/val", {.count = 10});
  EXPECT_THAT(Run("convert in -o out --to voc").err,
              HasSubstr("split-duplicate-leak"));
  EXPECT_THAT(Succeed("convert in -o out --to voc --resplit --val-split 20"),
              AllOf(HasRow("train 16"), HasRow("val 4")));
  EXPECT_THAT(Run("convert out -o again --to voc").err,
              testing::Not(HasSubstr("leak")));
}

TEST_F(Convert, ResplitWritesAnImageOfBothValAndTestOnce) {
  Draw("in", {.format = Format::kYolo, .count = 20, .val_percent = 50});
  temp_.Write("in/data.yaml",
              "train: train/images\nval: val/images\ntest: val/images\n"
              "names: [circle, square, triangle]\n");
  EXPECT_THAT(Succeed("convert in -o out --to voc --resplit --val-split 20"),
              HasRow("written 20"));
}

TEST_F(Convert, MapRenamesMergesAndDrops) {
  Draw("in", {.count = 30, .max_shapes = 1});
  EXPECT_THAT(
      Succeed("convert --map circle=round --map square= in -o out --to yolo"),
      AllOf(HasRow("read 30 30"), HasRow("left out: --map 0 10"),
            HasRow("written 30 20")));
  EXPECT_THAT(Open("out").classes, ElementsAre("round", "triangle"));
  EXPECT_THAT(Succeed("stats in --map triangle=circle"),
              HasRow("circle 20 20"));
  EXPECT_THAT(Fail(2, "stats in --map sqare=x"),
              HasSubstr("nearest is 'square'"));
}

TEST_F(Convert, SourcesMergeByClassNameAndKeepTheirNamesApart) {
  Draw("a", {.format = Format::kVoc, .count = 6, .max_shapes = 1, .seed = 1});
  Draw("b", {.format = Format::kYolo, .count = 9, .max_shapes = 1, .seed = 2});
  temp_.Write("b/data.yaml",
              "train: images\nnames: [triangle, star, circle]\n");
  for (const std::string format : {"kitti", "rec"}) {
    Succeed("convert a b -o out --to " + format);
    EXPECT_EQ(Open("out").samples.size(), 15);
    EXPECT_THAT(Succeed("stats out"),
                AllOf(HasRow("circle 5 5"), HasRow("square 2 2"),
                      HasRow("triangle 5 5"), HasRow("star 3 3")));
  }
}

TEST_F(Convert, SourcesThatAreNamedAfterSplitsStayApart) {
  Draw("yolo", {.format = Format::kYolo, .count = 12, .val_percent = 25});
  Succeed("convert yolo -o coco --to coco");
  for (const std::string sources :
       {"yolo/val yolo/train/ --names yolo/data.yaml",
        "coco/annotations/instances_train.json "
        "coco/annotations/instances_val.json"}) {
    EXPECT_THAT(Succeed("convert -o out --to rec " + sources),
                AllOf(HasRow("train 9"), HasRow("val 3")));
  }
}

TEST_F(Convert, TheAccountSaysWhatWasMended) {
  Draw("in", {.format = Format::kYolo, .count = 4});
  std::filesystem::remove(temp_ / "in/data.yaml");
  EXPECT_THAT(Succeed("convert in -o out --to coco"),
              HasSubstr("the classes have no names"));
}

TEST_F(Convert, KittiKeepsTheBoxesOfClassesThatItCannotSpell) {
  Draw("in", {.count = 9, .max_shapes = 1});
  Succeed(
      "convert in -o out --to kitti --map circle=#1 --map square=a;\"b\", "
      "--map triangle=c\u00A0d");
  EXPECT_THAT(Succeed("stats out"),
              AllOf(HasRow("_1 3 3"), HasRow("a__b__ 3 3"), HasRow("c_d 3 3")));
}

TEST_F(Convert, NoticesThatAWholeSplitOfRecordsIsGone) {
  Draw("in", {.count = 10, .val_percent = 30});
  Succeed("convert in -o rec --to rec");
  ASSERT_TRUE(
      std::filesystem::remove(temp_ / "rec/val-00000-of-00001.tfrecord"));
  EXPECT_THAT(Fail(1, "convert rec -o out --to yolo"),
              AllOf(HasSubstr("shard-missing"), HasSubstr("val-00000")));
  Succeed("convert rec/train-00000-of-00001.tfrecord -o out --to yolo");
  ASSERT_TRUE(std::filesystem::remove(temp_ / "rec/.manifest"));
  Succeed("convert rec -o out --to yolo");
}

TEST_F(Convert, NoticesALeakBetweenSources) {
  Draw("a", {.count = 10, .val_percent = 50});
  Draw("b", {.count = 10});
  const Outcome outcome = Run("convert a b -o out --to rec");
  EXPECT_THAT(outcome.err, HasSubstr("split-duplicate-leak"));
}

TEST_F(Convert, LabelsConvertWithoutImages) {
  Draw("in", {.format = Format::kVoc});
  Succeed("convert in -o asked --to yolo --labels-only");
  std::filesystem::remove_all(temp_ / "in/JPEGImages");
  Succeed("convert in -o found --to yolo");
  EXPECT_EQ(Contents("found/labels").size(), 20);
  EXPECT_EQ(Contents("found"), Contents("asked"));
  Fail(1, "voc2rec in -o rec");
}

TEST_F(Convert, LabelsAloneStillTakeTheirSizesFromTheImages) {
  Draw("in", {.format = Format::kYolo});
  Succeed("convert in -o out --to voc --labels-only");
  EXPECT_EQ(Open("out").samples[0].size(), (Size{128, 96}));
}

TEST_F(Convert, FaultsStopItAllAtOnceOrAreSkippedAndListed) {
  Draw("in", {.format = Format::kCoco, .count = 60, .faults = true});
  EXPECT_THAT(Fail(1, "coco2rec in -o out"),
              AllOf(HasSubstr("box-inverted"), HasSubstr("image-size-mismatch"),
                    HasSubstr("image-missing")));
  EXPECT_FALSE(std::filesystem::exists(temp_ / "out"));
  EXPECT_THAT(
      Succeed(
          "convert in -o out --to kitti --skip-invalid --map cirlce=circle"),
      AllOf(HasRow("read 60"), HasRow("written 57"),
            HasSubstr("shapes_00001.jpg: box-inverted")));
  EXPECT_TRUE(std::filesystem::exists(temp_ / "out/images/shapes_00002.png"));
}

TEST_F(Convert, ManyUnlabelledImagesNeedADecision) {
  Draw("in", {.format = Format::kYolo, .count = 12});
  for (int i = 0; i < 6; ++i) {
    std::filesystem::remove(temp_ /
                            fmt::format("in/labels/shapes_{:05}.txt", i));
  }
  EXPECT_THAT(Fail(1, "yolo2rec in -o out"), HasSubstr("--unlabelled"));
  EXPECT_THAT(Succeed("yolo2rec in -o out --unlabelled skip"),
              HasRow("written 6"));
  EXPECT_THAT(Succeed("yolo2rec in -o out --unlabelled background"),
              HasRow("written 12"));
}

TEST_F(Convert, WrongUsageIsNamed) {
  Draw("in");
  for (const auto& [arguments, cause] : std::map<std::string, std::string>{
           {"", "name a command"},
           {"kitti2yolo in -o out", "--to FORMAT"},
           {"kitti2rec in out", "dsprep kitti2rec dataset/ -o rec/"},
           {"kitti2rec in -o out --resplit", "needs --val-split"},
           {"kitti2rec -o out", "name a source"},
           {"kitti2rec in in/ -o out", "named twice"},
           {"kitti2rec in -o out --val-split 0.2", "write 20"},
           {"kitti2rec in -o out --val-split 100", "under 100"},
           {"kitti2rec in -o out --resize 608", "such as 608x608"},
           {"kitti2rec in -o out --fit pad", "--resize"},
           {"convert in -o out --to csv", "kitti|voc|yolo|coco|rec"},
           {"convert in -o out --to voc --shards 2", "for records"},
           {"convert in -o out --to rec --labels-only", "--labels-only"},
           {"resize in -o out", "--max-side"},
           {"stats in --map circle", "OLD=NEW"},
       }) {
    EXPECT_THAT(Fail(2, arguments), HasSubstr(cause));
  }
}

TEST_F(Convert, ASourceOfTheWrongKindIsNamed) {
  Draw("in", {.format = Format::kVoc, .count = 4});
  Succeed("voc2rec in -o rec --size 64x64");
  temp_.Write("spec.txt", "kitti_config { image_dir_name: 'images' }\n");
  for (const auto& [arguments, words] : std::map<std::string, std::string>{
           {"yolo2rec in -o out", "dsprep voc2rec"},
           {"voc2rec rec -o out", "dsprep convert"},
           {"kitti2rec spec.txt -o out", "dataset_convert -d SPEC"},
           {"dataset_convert -d in -o out/t", "--to rec"},
           {"stats absent", "correct the path"},
       }) {
    EXPECT_THAT(Fail(1, arguments), HasSubstr(words));
  }
}

}  // namespace
}  // namespace ds
