// Discovery of formats, layouts and splits.
#include "formats/open_dataset.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "base/paths.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Files = std::vector<std::pair<std::string, std::string>>;

constexpr char kRow[] = "0 0.5 0.5 0.2 0.2\n";
constexpr char kKitti[] = "car 0 0 0 10 20 30 40 0 0 0 0 0 0 0\n";
constexpr char kVoc[] =
    "<annotation><object><name>car</name><bndbox><xmin>1</xmin><ymin>1</ymin>"
    "<xmax>5</xmax><ymax>5</ymax></bndbox></object></annotation>";
constexpr char kNames[] = "names: [car]\n";

std::string Coco(std::string_view file_name) {
  return fmt::format(
      R"({{"images": [{{"id": 1, "file_name": "{}"}}], "annotations": [], "categories": []}})",
      file_name);
}

// "FORMAT: split/name=label's folder ...", then the strays, the unlisted and
// the problems. A sample without an image has a '?'.
std::string Summary(const absl::StatusOr<Dataset>& dataset,
                    std::string_view root) {
  if (!dataset.ok()) return Describe(dataset.status());
  std::string text = fmt::format("{}:", ToString(dataset->format));
  for (const Sample& s : dataset->samples) {
    text += fmt::format(
        " {}/{}{}={}", s.split, s.name, s.image.path.empty() ? "?" : "",
        s.label_path.empty() ? "-" : PathBelow(FolderOf(s.label_path), root));
  }
  for (const auto& [mark, paths] :
       {std::pair{"stray", &dataset->stray_labels},
        {"unlisted", &dataset->unlisted_images},
        {"left", &dataset->unlisted_labelled_images}}) {
    for (const std::string& path : *paths)
      text += fmt::format(" {}:{}", mark, NameOf(path));
  }
  for (const Problem& problem : dataset->problems)
    text += fmt::format(" !{}", problem.rule);
  return text;
}

std::string Open(std::initializer_list<std::array<std::string, 2>> files) {
  const TempFolder folder;
  for (const auto& [name, text] : files) folder.Write(name, text);
  return Summary(OpenDataset(folder.path(), {.probe = Probe::kNone}),
                 folder.path());
}

TEST(Discovery, PairsWhateverTheFoldersAreCalled) {
  EXPECT_EQ(Open({{"a.b c.JPG"},
                  {"a.b c.xml", kVoc},
                  {"É.png"},
                  {"E\u0301.xml", kVoc}}),
            "voc: /a.b c.JPG= /É.png=");
  EXPECT_EQ(Open({{"rgb/x/1.jpg"},
                  {"rgb/y/1.jpg"},
                  {"gt/x/1.txt", kKitti},
                  {"gt/y/1.txt", kKitti}}),
            "kitti: /x/1.jpg=gt/x /y/1.jpg=gt/y");
  EXPECT_EQ(Open({{"train_images/1.jpg"},
                  {"train_labels/1.txt", kKitti},
                  {"val_images/1.jpg"},
                  {"val_labels/1.jpg.txt", kKitti}}),
            "kitti: train/1.jpg=train_labels val/1.jpg=val_labels");
  EXPECT_EQ(Open({{"images/train/1.jpg"},
                  {"images/valid/2.jpg"},
                  {"Annotations/1.xml", kVoc},
                  {"Annotations/2.xml", kVoc}}),
            "voc: train/1.jpg=Annotations val/2.jpg=Annotations");
}

TEST(Discovery, NeverPairsAcrossSplits) {
  EXPECT_EQ(Open({{"train/images/1.jpg"},
                  {"train/labels/1.txt", kKitti},
                  {"train/labels/2.txt", kKitti},
                  {"val/images/2.jpg"}}),
            "kitti: train/1.jpg=train/labels val/2.jpg=- stray:2.txt");
}

TEST(Discovery, PassesOverWhatIsNoData) {
  EXPECT_EQ(Open({{"images/a.jpg"},
                  {"labels/a.txt", kKitti},
                  {"images/._a.jpg"},
                  {"__MACOSX/images/b.jpg"},
                  {"labels/.ipynb_checkpoints/a.txt", kKitti},
                  {"labels/README.txt", "Hello"},
                  {"runs/a/images/a.jpg"},
                  {"masks/a.png"},
                  {"out/weights/last.safetensors"},
                  {"out/metrics.csv"},
                  {"out/images/c.jpg"},
                  {"spec.txt", "anchors: \"[(1, 2), (3, 4), (5, 6)]\"\n"}}),
            "kitti: /a.jpg=labels");
  EXPECT_EQ(
      Open({{"a.jpg"}, {"a.txt", kKitti}, {"spec.txt", "random_seed: 42\n"}}),
      "kitti: /a.jpg=");
}

TEST(Discovery, TellsALicenseFromALabelOfThatName) {
  EXPECT_EQ(Open({{"images/license_1.jpg"},
                  {"labels/license_1.txt", kKitti},
                  {"labels/LICENSE.txt", "Free to use."}}),
            "kitti: /license_1.jpg=labels");
}

TEST(Discovery, ReadsListsAsPeopleSaveThem) {
  EXPECT_EQ(Open({{"JPEGImages/a.jpg"},
                  {"JPEGImages/b.jpg"},
                  {"Annotations/a.xml", kVoc},
                  {"Annotations/b.xml", kVoc},
                  {"ImageSets/main/train.txt", "\n\uFEFF'a'\u00A0\n"},
                  {"ImageSets/main/val.txt", "b,,\r,,\r"}}),
            "voc: train/a.jpg=Annotations val/b.jpg=Annotations");
}

TEST(Discovery, KeepsTheLabelsOfAFolderThatIsNamedLikeImageSets) {
  EXPECT_THAT(Open({{"drone_imagesets/images/a.jpg"},
                    {"drone_imagesets/labels/a.txt", kKitti}}),
              testing::EndsWith("a.jpg=drone_imagesets/labels"));
}

TEST(Discovery, FindsAListedFrameAmongManyNamesakes) {
  const TempFolder folder;
  for (int i = 0; i < 12; ++i) {
    folder.Write(fmt::format("images/clip{}/1.jpg", i), "");
    folder.Write(fmt::format("labels/clip{}/1.txt", i), kKitti);
  }
  folder.Write("val.txt", "images/clip1/1.jpg\n");
  ASSERT_OK_AND_ASSIGN(const Dataset dataset, OpenDataset(folder.path()));
  ASSERT_EQ(dataset.samples.size(), 12);
  for (const Sample& sample : dataset.samples) {
    EXPECT_EQ(sample.split, sample.name == "clip1/1.jpg" ? "val" : "train");
  }
}

TEST(Discovery, ReadsTheFullKittiDownload) {
  EXPECT_EQ(Open({{"training/image_2/0.png"},
                  {"training/image_2/1.png"},
                  {"training/image_3/0.png"},
                  {"training/label_2/0.txt", kKitti},
                  {"training/label_2/1.txt", kKitti},
                  {"testing/image_2/0.png"},
                  {"testing/calib/0.txt", "P0: 1 2 3 4 5 6 7 8 9 10 11 12\n"},
                  {"ImageSets/train.txt", "0\n"},
                  {"ImageSets/val.txt", "1\n"},
                  {"ImageSets/test.txt", "0\n"}}),
            "kitti: train/0.png=training/label_2 val/1.png=training/label_2 "
            "unlisted:0.png");
}

TEST(Discovery, SplitsByLists) {
  const auto with = [](const std::string& list, const std::string& entries) {
    return Open({{"JPEGImages/a b.jpg"},
                 {"JPEGImages/c.jpg"},
                 {"Annotations/a b.xml", kVoc},
                 {"Annotations/c.xml", kVoc},
                 {"Annotations/d.xml", kVoc},
                 {"ImageSets/Main/val.txt", "c \r\n"},
                 {"ImageSets/Main/" + list, entries}});
  };
  const std::string both =
      "voc: train/a b.jpg=Annotations val/c.jpg=Annotations";
  EXPECT_EQ(with("trainval.txt", "a b\nc\n"), both + " stray:d.xml");
  EXPECT_EQ(with("car_train.txt", "c 1\n"), both + " stray:d.xml");
  EXPECT_EQ(with("train.txt", "x\\a b.jpg\nd\ne\n"),
            both + " train/d?=Annotations !image-missing");
  EXPECT_EQ(with("train.txt", "c\n"),
            "voc: train/c.jpg=Annotations val/c.jpg=Annotations stray:d.xml "
            "left:a b.jpg");
}

TEST(Discovery, ReportsAValidationListThatNamesNothing) {
  EXPECT_EQ(Open({{"JPEGImages/a.jpg"},
                  {"Annotations/a.xml", kVoc},
                  {"ImageSets/Main/val.txt", "old_a\n"},
                  {"ImageSets/Main/test.txt", "b\n"}}),
            "voc: /a.jpg=Annotations !image-missing");
}

TEST(Discovery, FollowsADataYaml) {
  const auto with = [](const std::string& yaml) {
    return Open({{"data.yaml", yaml + "\n" + kNames},
                 {"images/train/a.jpg"},
                 {"labels/train/a.txt", kRow},
                 {"images/val/a.jpg"},
                 {"labels/val/a.txt", kRow},
                 {"v.txt", ".\\images\\val\\a.jpg\r\n"}});
  };
  const std::string both =
      "yolo: train/a.jpg=labels/train val/a.jpg=labels/val";
  EXPECT_EQ(with("train: ../images/train\nvalidation: "
                 "[v.txt]\ntest:\ndownload: exit 1"),
            both);
  EXPECT_EQ(with("path: images\ntrain: train\nval: val/"), both);
  EXPECT_EQ(with("train: /nowhere/images/train\nval: images/val"),
            both + " !path-not-found");
  EXPECT_EQ(with("train: Images/Train\nval: images/val"),
            both + " !path-not-found");
  EXPECT_EQ(with("path: $DATA\ntrain: images/train\nval: images/val"),
            both + " !path-placeholder");
  EXPECT_EQ(with("train: images/train\nval: images/val\ntest: test/images"),
            both + " !path-not-found");
  EXPECT_EQ(with("train: images/train"),
            "yolo: train/a.jpg=labels/train left:a.jpg");
  EXPECT_EQ(with("train: ["), both + " !label-parse-error");
}

TEST(Discovery, OpensLabelsWithoutTheirImages) {
  EXPECT_EQ(Open({{"data.yaml", std::string("train: train/images\n") + kNames},
                  {"train/labels/a.txt", kRow}}),
            "yolo: train/a?=train/labels");
  EXPECT_EQ(Open({{"obj.data", "classes = 1\ntrain = data/train.txt\n"},
                  {"train.txt", "data/obj/a.png\n"},
                  {"obj/a.txt", kRow}}),
            "yolo: train/a.png?=obj");
}

TEST(Discovery, FindsTheImagesOfCocoFiles) {
  EXPECT_EQ(Open({{"annotations/instances_val.json", Coco("a.jpg")},
                  {"annotations/instances_train.json", Coco("train\\\\a.jpg")},
                  {"annotations/captions_val.json", Coco("a.jpg")},
                  {"annotations/all.json", Coco("a.jpg")},
                  {"images/train/a.jpg"},
                  {"images/val/a.jpg"},
                  {"images/val/b.jpg"}}),
            "coco: train/train/a.jpg=annotations val/a.jpg=annotations "
            "unlisted:b.jpg");
  EXPECT_EQ(Open({{"result.json", Coco("/nowhere/a.jpg")}, {"shots/a.jpg"}}),
            "coco: /a.jpg= !path-not-found");
  EXPECT_EQ(Open({{"val.json", Coco("a.jpg")}, {"train.json"}, {"a.jpg"}}),
            "coco: val/a.jpg= !label-parse-error");
}

TEST(Discovery, AsksWhereItCannotTell) {
  EXPECT_THAT(Open({{"a.jpg"}, {"a.xml", kVoc}, {"a.txt", kRow}}),
              HasSubstr("--from voc|yolo"));
  EXPECT_THAT(Open({{"x/a.jpg"}, {"y/a.jpg"}, {"z/a.xml", kVoc}}),
              HasSubstr("--images"));
  EXPECT_THAT(Open({{"x/data.yaml", kNames}, {"y/data.yaml", kNames}}),
              HasSubstr("each describe"));
}

TEST(Discovery, NeverMixesTheSplitsOfTwoCocoExports) {
  EXPECT_THAT(Open({{"x/train/_annotations.coco.json", Coco("a.jpg")},
                    {"x/valid/_annotations.coco.json", Coco("b.jpg")},
                    {"y/_annotations.coco.json", Coco("c.jpg")}}),
              HasSubstr("each hold a dataset"));
  EXPECT_EQ(Open({{"x/annotations/instances_default.json", Coco("a.jpg")},
                  {"y/annotations/instances_default.json", Coco("b.jpg")}}),
            "coco: /a.jpg?=x/annotations /b.jpg?=y/annotations");
  EXPECT_EQ(Open({{"train/x/annotations.json", Coco("a.jpg")},
                  {"train/y/annotations.json", Coco("b.jpg")},
                  {"z/val.json", Coco("c.jpg")}}),
            "coco: train/a.jpg?=train/x train/b.jpg?=train/y val/c.jpg?=z");
}

TEST(Discovery, KnowsKittiWhateverItsClassesAre) {
  for (const std::string start : {"big_(red)_", "vehicle:"}) {
    EXPECT_EQ(Open({{"a.jpg"}, {"a.txt", start + kKitti}}), "kitti: /a.jpg=");
  }
}

TEST(Discovery, NamesWhatItDoesNotRead) {
  EXPECT_THAT(Open({{"export.zip"}}), HasSubstr("unpack it"));
  EXPECT_THAT(Open({{"images/a.jpg"}, {"a.xml", "<annotations><meta/>"}}),
              HasSubstr("CVAT"));
  EXPECT_THAT(Open({{"a.jpg"}, {"a.json", R"({"shapes": []})"}}),
              HasSubstr("LabelMe"));
  EXPECT_THAT(Open({{"a.pdf"}, {"b.pdf"}}), HasSubstr("2 .pdf"));
}

TEST(Names, ComeWithoutWhatPastingAndSpreadsheetsAdd) {
  for (const auto& [name, text] :
       Files{{"classes.txt", "\"car\",\r\uFEFFbig van\u00A0\r"},
             {"data.yaml", "Names: [“car”, big van\u00A0]"},
             {"obj.data", "names\u00A0=\u00A0'n';\t# Both."}}) {
    const TempFolder folder;
    folder.Write("labels/a.txt", kRow);
    folder.Write("n", "car\nbig van");
    folder.Write(name, text);
    ASSERT_OK_AND_ASSIGN(const Dataset dataset, OpenDataset(folder.path()));
    EXPECT_THAT(dataset.classes, ElementsAre("car", "big van")) << name;
    EXPECT_THAT(dataset.problems, testing::IsEmpty()) << name;
  }
}

TEST(Names, ACommentIsReportedSinceItWouldShiftTheIds) {
  EXPECT_EQ(Open({{"labels/a.txt", kRow}, {"classes.txt", "# Ours.\ncar"}}),
            "yolo: /a?=labels !class-count-mismatch");
}

TEST(DataYaml, OffersNoMendForAValueThatIsNotWrittenAsItReads) {
  const TempFolder folder;
  folder.Write("labels/a.txt", kRow);
  ASSERT_OK_AND_ASSIGN(
      const Dataset dataset,
      OpenDataset(folder.Write("data.yaml", "nc: &count 80\nnames: [car]")));
  EXPECT_EQ(dataset.problems.at(0).rule, "class-count-mismatch");
  EXPECT_THAT(dataset.problems.at(0).mend, testing::IsEmpty());
}

TEST(DataYaml, KeepsNamesAsTheyAreWritten) {
  const TempFolder folder;
  folder.Write("labels/a.txt", kRow);
  for (const char* names :
       {"[no, null, 1, 'a b']", "{'3': a b, '0': no, 2: 1, 1: null}"}) {
    ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                         OpenDataset(folder.Write(
                             "data.yaml", fmt::format("names: {}", names))));
    EXPECT_THAT(dataset.classes, ElementsAre("no", "null", "1", "a b"));
  }
}

TEST(DataYaml, NamesTheCauseOfAFaultAndBoundsAliases) {
  const TempFolder folder;
  std::string laughs = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 60; ++i)
    laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  for (const auto& [text, cause] :
       Files{{laughs + "names: *a59", "expected one value"},
             {"names: " + std::string(100'000, '['), "nest"},
             {"nc:2\nnames:\n  0:a", "a space after it"},
             {"nc: 1\nnames:\n\u00A0 0: a", "no-break space"},
             {"names:\n\t0: a\n\t1: b", "tab"},
             {"nc:\u00A02\nnames: [a]", "no-break space"}}) {
    ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                         OpenDataset(folder.Write("data.yaml", text)));
    EXPECT_THAT(MessageOf(dataset.problems.at(0).status), HasSubstr(cause));
  }
}

TEST(OpenDataset, TakesTheGivenParts) {
  const TempFolder folder;
  folder.Write("val/x/a.jpg", "");
  folder.Write("train/x/a.txt", kKitti);
  folder.Write("voc/a.xml", kVoc);
  EXPECT_EQ(Summary(OpenKittiFolders(folder / "val", folder / "train",
                                     {.probe = Probe::kNone}),
                    folder.path()),
            "kitti: /x/a.jpg=train/x");
  ASSERT_OK_AND_ASSIGN(
      const Dataset dataset,
      OpenDataset(folder.path(), {.images = folder / "val",
                                  .labels = folder / "voc",
                                  .names = folder.Write("n", "van\ncar"),
                                  .voc_origin = 0}));
  EXPECT_THAT(dataset.classes, ElementsAre("van", "car"));
  const Sample& sample = dataset.samples.at(0);
  EXPECT_EQ(sample.BoxOf(sample.objects.at(0)), (Box{1, 1, 5, 5}));
}

TEST(OpenDataset, FollowsLinksButNotLoops) {
  const TempFolder folder;
  folder.Write("store/a.jpg", "");
  folder.Write("set/labels/a.txt", kKitti);
  ASSERT_EQ(symlink("../store", (folder / "set/images").c_str()), 0);
  ASSERT_EQ(symlink("..", (folder / "store/up").c_str()), 0);
  ASSERT_EQ(symlink(".", (folder / "set/labels/again").c_str()), 0);
  EXPECT_EQ(Summary(OpenDataset(folder / "set", {.probe = Probe::kNone}),
                    folder / "set"),
            "kitti: /a.jpg=labels");
}

struct RealSet {
  std::string path;
  std::string counts;  // "FORMAT CLASSES SPLIT:IMAGES/BOXES ..."
};

// The counts of the larger sets are those of the data's README.
TEST(OpenDataset, CountsTheRealSets) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::string gts = "format-samples/review-metrics/data/database/gts/";
  const std::string small = "format-samples/datumaro/";
  for (const auto& [path, counts] : std::vector<RealSet>{
           {"bccd", "voc 3 test:72/945 train:205/2805 val:87/1138"},
           {"raccoon", "voc 1 :200/217"},
           {"cones-cubes-yolo", "yolo 2 test:63/135 train:323/756 val:124/300"},
           {"cones-cubes-yolo/data.yaml",
            "yolo 2 test:63/135 train:323/756 val:124/300"},
           {"construction-darknet", "yolo 4 train:181/704"},
           {"construction-darknet/data/Real_img/obj.data",
            "yolo 4 train:181/704"},
           {"kitti-tiny", "kitti 8 train:50/349 val:25/150"},
           {"kitti-png", "kitti 5 train:3/10"},
           {"tiny-coco", "coco 80 train:50/470 val:50/382"},
           {"tiny-coco/annotations/instances_val2017.json", "coco 80 :50/382"},
           {"phone-pens/roboflow-coco", "coco 1 test:2/2 train:18/19 val:5/5"},
           {"phone-pens/exif-originals", "coco 1 :4/4"},
           {"format-samples/cocoapi", "coco 80 val:100/839"},
           {gts + "coco_format_v1", "coco 20 :100/273"},
           {gts + "coco_format_v2", "coco 20 :100/273"},
           {gts + "pascalvoc_format", "voc 20 :100/273"},
           {gts + "yolo_format", "yolo 20 train:100/273"},
           {small + "coco_dataset/coco", "coco 3 train:1/1 val:1/2"},
           {small + "coco_dataset/coco_image_info", "coco 0 train:1/0 val:1/0"},
           {small + "coco_dataset/coco_instances", "coco 3 train:1/1 val:1/2"},
           {small + "coco_dataset/coco_person_keypoints",
            "coco 2 train:1/1 val:1/2"},
           {small + "coco_dataset/coco_roboflow", "coco 3 train:1/1 val:1/2"},
           {small + "coco_dataset/mmdet_coco", "coco 3 train:1/1 val:1/2"},
           {small + "kaggle_dataset/relaxed_coco", "coco 2 :2/2"},
           {small + "kaggle_dataset/relaxed_voc1", "voc 2 :2/2"},
           {small + "kaggle_dataset/relaxed_voc2", "voc 2 :2/2"},
           {small + "kaggle_dataset/relaxed_yolo", "yolo 5 :2/4"},
           {small + "kitti_dataset/kitti_3d", "kitti 2 :1/3"},
           {small + "kitti_dataset/kitti_3d_with_subset",
            "kitti 2 test:1/2 train:1/1 val:1/2"},
           {small + "kitti_dataset/kitti_detection", "kitti 2 train:2/5"},
           {small + "roboflow_dataset/coco", "coco 2 train:2/2 val:1/2"},
           {small + "roboflow_dataset/voc", "voc 2 train:2/2 val:1/2"},
           {small + "roboflow_dataset/yolo", "yolo 2 train:2/2 val:1/2"},
           {small + "roboflow_dataset/yolo_obb", "yolo 2 train:2/2 val:1/2"},
           {small + "voc_dataset/voc_dataset1", "voc 2 train:1/2"},
           {small + "voc_dataset/voc_dataset2", "voc 22 train:5/4"},
           {small + "voc_dataset/voc_dataset3", "voc 1 train:1/1"},
           {small + "yolo_dataset/annotations", "yolo 10 :1/2"},
           {small + "yolo_dataset/labels", "yolo 10 train:1/2 val:1/2"},
           {small + "yolo_dataset/strict", "yolo 10 train:1/2"},
       }) {
    ASSERT_OK_AND_ASSIGN(const Dataset dataset, OpenDataset(SharedData(path)));
    const bool has_images = !path.starts_with(gts) &&
                            !path.ends_with("cocoapi") &&
                            !path.ends_with("voc_dataset2");
    std::map<std::string, std::pair<int, int>> splits;
    for (const Sample& sample : dataset.samples) {
      ++splits[sample.split].first;
      splits[sample.split].second += sample.objects.size();
      EXPECT_EQ(sample.header.has_value(), has_images) << path;
    }
    std::string found =
        fmt::format("{} {}", ToString(dataset.format), dataset.classes.size());
    for (const auto& [split, count] : splits) {
      found += fmt::format(" {}:{}/{}", split, count.first, count.second);
    }
    EXPECT_EQ(found, counts) << path;
    EXPECT_TRUE(std::ranges::all_of(dataset.problems, &Problem::understood))
        << path;
  }
}

}  // namespace
}  // namespace ds
