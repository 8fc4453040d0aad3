// The rules of layout, label syntax and classes. Each case changes a clean
// dataset a little, and says what is found and what a fix leaves.
#include <fmt/format.h>

#include <map>

#include "base/paths.h"
#include "tests/validate/lint_testing.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

// A ".jpg" without text becomes a picture.
using Files = std::map<std::string, std::string>;
constexpr char kRemoved[] = "(removed)";

constexpr char kRows[] = "0 0.3 0.3 0.2 0.2\n1 0.7 0.7 0.3 0.3\n";
constexpr char kSplits[] = "train: images/train\nval: images/val\n";

Files With(Files files, const Files& changes) {
  for (const auto& [name, text] : changes) files[name] = text;
  std::erase_if(files,
                [](const auto& file) { return file.second == kRemoved; });
  return files;
}

std::string Yaml(const std::string& start) {
  return start + "names: [cat, dog]\n";
}

Files Yolo(const Files& changes = {}, const std::string& rows = kRows) {
  Files files = {{"data.yaml", Yaml(kSplits)}};
  for (const char* name :
       {"train/a", "train/b", "train/c", "train/d", "val/e"}) {
    files[fmt::format("images/{}.jpg", name)];
    files[fmt::format("labels/{}.txt", name)] = rows;
  }
  return With(files, changes);
}

std::string KittiRows(const std::string& name, int count = 1) {
  std::string rows;
  for (int i = 0; i < count; ++i) {
    const int x = i % 11 * 5, y = i / 11 * 5;
    rows += fmt::format("{} 0 0 0 {} {} {} {} 0 0 0 0 0 0 0\n", name, x, y,
                        x + 9, y + 9);
  }
  return rows;
}

Files Kitti(const std::string& first, const std::string& second) {
  return {{"images/a.jpg", ""},
          {"labels/a.txt", first},
          {"images/b.jpg", ""},
          {"labels/b.txt", second}};
}

std::string Xml(const std::string& start, const std::string& left = "5") {
  return "<annotation>" + start +
         "<size><width>64</width><height>64</height></size><object><name>cat"
         "</name><bndbox><xmin>" +
         left +
         "</xmin><ymin>5</ymin><xmax>50</xmax><ymax>50</ymax></bndbox></object>"
         "</annotation>";
}

Files Voc(const std::string& xml) {
  return {{"a.jpg", ""}, {"a.xml", xml}, {"b.jpg", ""}, {"b.xml", Xml("")}};
}

std::string Annotation(int id, int image, int category) {
  return fmt::format(
      R"({{"id": {}, "image_id": {}, "category_id": {}, "bbox": [{}, 5, 20, 20], "area": 400, "iscrowd": 0}})",
      id, image, category, 10 * category);
}

std::string Json(
    const std::string& more = "",
    const std::string& names =
        R"({"id": 1, "name": "cat"}, {"id": 2, "name": "dog"})",
    const std::string& second = R"("id": 2, "file_name": "b.jpg")") {
  return fmt::format(
      R"({{"images": [{{"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}},
           {{{}, "width": 64, "height": 64}}], "categories": [{}],
          "annotations": [{}, {}{}{}]}})",
      second, names, Annotation(1, 1, 1), Annotation(2, 1, 2),
      more.empty() ? "" : ", ", more);
}

Files Coco(const std::string& json, const std::string& folder = "") {
  return {{folder + "a.jpg", ""},
          {folder + "b.jpg", ""},
          {folder + "labels.json", json}};
}

void Write(const Files& files, const TempFolder& folder) {
  int seed = 0;
  for (const auto& [name, text] : files) {
    if (text == kRemoved) continue;
    const bool is_picture =
        text.empty() && ExtensionOf(name).starts_with(".jp");
    folder.Write("set/" + name, is_picture ? TestJpeg({64, 64}, ++seed) : text);
  }
}

// "SEVERITY RULE" for each finding of the three groups.
std::string Found(const Linted& linted) {
  std::vector<std::string> found;
  for (const Finding& finding : linted.findings) {
    for (const auto& group : {LayoutRules(), LabelRules(), ClassRules()}) {
      if (!std::ranges::contains(group, finding.rule)) continue;
      found.push_back(
          fmt::format("{} {}", ToString(finding.severity), finding.rule->name));
    }
  }
  return fmt::format("{}", fmt::join(found, ", "));
}

struct Case {
  Files files;
  std::string found;
  std::optional<Fixes> cure;  // The fixes that leave nothing.
};

void Check(const std::vector<Case>& cases) {
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [files, found, cure] = cases[i];
    SCOPED_TRACE(fmt::format("case {}: {}", i, found));
    const TempFolder folder;
    Write(files, folder);
    const Linted linted = Lint(folder / "set");
    EXPECT_EQ(Found(linted), found) << linted.Text();
    for (const Finding& finding : linted.findings) {
      if (!found.ends_with(finding.rule->name)) continue;
      EXPECT_EQ(finding.fix && finding.fix->safe, cure == Fixes::kSafe);
    }
    if (!cure) continue;
    const Linted left = FixTwice(folder / "set", *cure);
    EXPECT_EQ(Found(left), "") << left.Text();
  }
}

constexpr Fixes kSafe = Fixes::kSafe;
constexpr Fixes kUnsafe = Fixes::kAll;

TEST(LayoutRules, JudgePaths) {
  const auto train = [](const std::string& path) {
    return Yolo(
        {{"data.yaml", Yaml("train: " + path + "\nval: images/val\n")}});
  };
  Check({
      {Yolo(), ""},
      {train("../images/train/"), ""},
      {train("/content/images/train"), "error path-not-found", kUnsafe},
      {train("'Images\\train'"), "error path-not-found", kUnsafe},
      {train("photos"), "error path-not-found"},
      {train("images/train\ntest: ../test/images"), "warning path-not-found"},
      {train("images/train\npath: /content/elsewhere"), "error path-not-found",
       kUnsafe},
      {train("set/images/train"), "error path-doubled", kSafe},
      {train("/path/to/pictures"), "error path-placeholder"},
      {With(train("[images/train, path/to/images]"),
            {{"path/to/images/f.jpg", ""}, {"path/to/labels/f.txt", kRows}}),
       ""},
      {With(train("t.txt"),
            {{"t.txt",
              "D:\\x\\images\\train\\a.jpg\nD:\\x\\images\\train\\b.jpg\n"
              "images/train/c.JPG\nimages/train/d.jpg\n"}}),
       "error path-not-found", kUnsafe},
  });
}

TEST(LayoutRules, JudgePairs) {
  Files misplaced;
  for (const auto& [name, text] : Yolo()) {
    misplaced[name.starts_with("labels") ? "label" + name.substr(6) : name] =
        text;
  }
  const std::string pointer =
      "version https://git-lfs.github.com/spec/v1\noid sha256:0\n";
  const Files listed =
      Yolo({{"data.yaml", Yaml("train: t.txt\nval: images/val\n")}});
  const std::string list =
      "images/train/a.jpg\nimages/train/b.jpg\nimages/train/c.jpg\n";
  Check({
      {Yolo({}, ""), "error dataset-empty"},
      {Yolo({{"labels/train/a.txt", ""}}), ""},
      {misplaced, "error labels-not-found"},
      {Yolo({{"labels/val/e.txt", kRemoved}, {"labels/valid/e.txt", kRows}}),
       "error labels-not-found"},
      {Yolo({{"labels/val/e.txt", kRemoved}, {"notes/f.txt", kRows}}),
       "warning label-missing"},
      {{{"images/a.jpg", ""}, {"labels/frame_a.txt", KittiRows("cat")}},
       "error labels-not-found"},
      {Yolo({{"labels/train/a.txt", kRemoved}}), "warning label-missing",
       kUnsafe},
      {Kitti(KittiRows("cat"), kRemoved), "error label-missing", kUnsafe},
      {Yolo({{"images/train/a.jpg", kRemoved}}), "warning image-missing"},
      {Yolo({{"labels/train/README.txt", "Labelled in 2024."}}), ""},
      {With(listed,
            {{"t.txt", list + "images/train/d.jpg\nimages/train/z.jpg"}}),
       "error image-missing", kUnsafe},
      {With(Coco(Json(Annotation(3, 2, 1))), {{"b.jpg", kRemoved}}),
       "error image-missing", kUnsafe},
      {With(listed, {{"t.txt", list}}), "warning image-unlisted"},
      {With(listed, {{"t.txt", list + "./images/train/d.jpg"}}), ""},
      {Coco(Json("", R"({"id": 1, "name": "cat"}, {"id": 2, "name": "dog"})",
                 R"("id": 2, "file_name": "a.jpg")")),
       "error stem-collision, note image-unlisted"},
      {Yolo({{"images/train/a.jpeg", ""}}), "error stem-collision"},
      {Yolo({{"images/val/a.jpg", ""}, {"labels/val/a.txt", kRows}}), ""},
      {Voc(Xml("<filename>a.jpg</filename>")), ""},
      {Voc(Xml("<filename>old</filename>")), "note voc-filename-mismatch",
       kSafe},
      {Voc(Xml("<filename>b.jpg</filename>")), "error voc-filename-mismatch"},
      {Yolo({{"images/train/a.jpg", pointer}, {"images/val/e.jpg", pointer}}),
       "error lfs-pointer"},
      {Yolo({{"images/train/a.jpg", TestJpeg({64, 64}, 99) + pointer}}), ""},
  });
}

TEST(LayoutRules, StopAboveAFifthUnlabelled) {
  for (const bool is_above : {false, true}) {
    const TempFolder folder;
    Write(Yolo({{"labels/train/a.txt", kRemoved},
                {"labels/train/b.txt", is_above ? kRemoved : ""}}),
          folder);
    EXPECT_EQ(Lint(folder / "set").Of("label-missing").at(0).effect,
              is_above ? Effect::kStop : Effect::kMend);
  }
}

TEST(LabelRules, JudgeSyntax) {
  const auto row = [](const std::string& text) {
    return Yolo({{"labels/train/a.txt", text}});
  };
  const std::string cat = KittiRows("cat");
  Check({
      {Voc(Xml("<path>R&amp;D</path>")), ""},
      {Voc(Xml("<path>R&D & co</path>")), "error label-parse-error", kSafe},
      {Voc(Xml("<path>")), "error label-parse-error"},
      {Coco(Json().substr(0, 200)), "error label-parse-error"},
      {Kitti(cat, KittiRows("café")), ""},
      {Kitti(cat, KittiRows("caf\xE9", 2)), "error label-encoding"},
      {Kitti(cat, "cat 0 0 0 5 5 20 20\r\n"), "error label-field-count", kSafe},
      {row("0 0.5 0.5 0.2\n0 0.5\n"), "error label-field-count"},
      {row("0\t0.5  0.5 0.2 0.2 0.9"), ""},
      {row("0 0,5 0,5 0,2 0,2\n1,0.2,0.2,0.1,0.1"), "error label-separator",
       kSafe},
      {Voc(Xml("", "5,5")), "error label-separator", kSafe},
      {row("0 nan 0.5 0.2 0.2\n1 0.5 0.5 0.2 0.2"), "error label-bad-number",
       kUnsafe},
      {Voc(Xml("", "None")), "error label-bad-number", kUnsafe},
      {row("1.0 5e-1 +.5 0.2 2E-1"), ""},
      {Yolo({}, cat), "error label-wrong-format"},
      {Kitti(KittiRows("0"), cat), ""},
  });
}

TEST(LabelRules, JudgeCoco) {
  Check({
      {Coco(Json(Annotation(3, 2, 1))), ""},
      {Coco(Json(
           R"({"image_id": 2, "category_id": 1, "segmentation": [[5, 5, 30, 9, 9, 30]]})")),
       "note label-field-missing", kSafe},
      {Coco(Json(R"({"id": 3, "image_id": 2, "category_id": 1})")),
       "error label-field-missing"},
      {Coco(Json(Annotation(1, 2, 1))), "error coco-duplicate-id", kSafe},
      {Coco(Json("", R"({"id": 1, "name": "cat"}, {"id": 2, "name": "dog"})",
                 R"("id": 1, "file_name": "b.jpg")")),
       "error coco-duplicate-id"},
      {Coco(Json(Annotation(3, 8, 1) + ", " + Annotation(4, 9, 1))),
       "error coco-dangling-reference", kUnsafe},
      {Coco(Json(Annotation(3, 2, 3))), "error coco-dangling-reference",
       kUnsafe},
      {Coco(Json(Annotation(0, 2, 1))), "note coco-annotation-id-zero", kSafe},
      {Coco(Json(Annotation(3, 0, 1),
                 R"({"id": 1, "name": "cat"}, {"id": 2, "name": "dog"})",
                 R"("id": 0, "file_name": "b.jpg")")),
       ""},
  });
}

TEST(ClassRules, JudgeIds) {
  const auto yaml = [](const std::string& end) {
    return Yolo({{"data.yaml", kSplits + end}});
  };
  const auto second_split = [](const std::string& names) {
    return With(Coco(Json(), "train/"), Coco(Json("", names), "val/"));
  };
  const auto two_lists = [](const std::string& names) {
    return Yolo({{"data.yaml", kRemoved},
                 {"labels/train/classes.txt", "cat\ndog\n"},
                 {"labels/val/classes.txt", names}});
  };
  Check({
      {Yolo({{"labels/train/a.txt", "2 0.5 0.5 0.2 0.2"},
             {"labels/train/b.txt", "2 0.5 0.5 0.2 0.2"}}),
       "error class-id-out-of-range"},
      {Yolo({}, "1 0.3 0.3 0.2 0.2\n2 0.7 0.7 0.3 0.3\n"),
       "error class-ids-one-based", kUnsafe},
      {Yolo({}, "1 0.3 0.3 0.2 0.2\n"), "warning class-unused"},
      {Yolo({{"labels/train/a.txt", kRows}}, "1 0.3 0.3 0.2 0.2\n"), ""},
      {yaml("nc: 2\n"), ""},
      {yaml("nc: 80\nnames: [cat, dog]\n"), "error class-count-mismatch",
       kSafe},
      {yaml("names: {1: dog}\n"), "error class-count-mismatch"},
      {yaml(""), "error class-count-mismatch"},
      {Yolo({{"data.yaml", kRemoved}, {"classes.txt", "cat\n\ndog\n\n"}}),
       "error class-count-mismatch", kUnsafe},
      {second_split(R"({"id": 2, "name": "dog"}, {"id": 1, "name": "cat"})"),
       ""},
      {second_split(R"({"id": 1, "name": "dog"}, {"id": 2, "name": "cat"})"),
       "error class-list-differs", kUnsafe},
      {two_lists("cat\n"), ""},
      {two_lists("dog\ncat\n"), "error class-list-differs", kUnsafe},
      {Coco(Json("", R"({"id": 0, "name": "pets"}, {"id": 2, "name": "dog"},
                        {"id": 1, "name": "cat", "supercategory": "pets"})")),
       ""},
      {Kitti(KittiRows("cat", 100), KittiRows("dog", 9)), "note class-rare"},
      {Kitti(KittiRows("cat", 100), KittiRows("dog", 10)), ""},
  });
}

TEST(ClassRules, JudgeNames) {
  Check({
      {Kitti(KittiRows("car", 2), KittiRows("Car")),
       "warning class-name-variants", kUnsafe},
      {Kitti(KittiRows("café", 2), KittiRows("cafe\u0301")),
       "warning class-name-variants", kUnsafe},
      {Kitti(KittiRows("person", 20), KittiRows("persno")),
       "warning class-name-variants", kUnsafe},
      {Kitti(KittiRows("horse", 20), KittiRows("house", 5)), ""},
      {Kitti(KittiRows("level1", 20), KittiRows("level2")), ""},
      {Kitti(KittiRows("car", 20), KittiRows("cat")), ""},
      {Kitti(KittiRows("A"), KittiRows("a")), ""},
      {Yolo({{"data.yaml", kSplits + std::string("names: ['cat ', dog]")}}),
       "warning class-name-variants", kSafe},
      {Yolo({{"data.yaml", kSplits + std::string("names: [cat, cat]")}}),
       "warning class-name-variants"},
  });
}

TEST(ClassRules, JudgePortabilityOnlyForKittiAndTao) {
  const TempFolder folder;
  Write(Kitti(KittiRows("stop sign"), KittiRows("café")), folder);
  const auto count = [&](const RunContext& context) {
    return Lint(folder / "set", context).Of("class-name-unportable").size();
  };
  EXPECT_EQ(count({}), 0);
  EXPECT_EQ(count({.target = Format::kKitti}), 1);
  EXPECT_EQ(count({.for_tao = true}), 2);
}

TEST(DatasetRules, FindOnlyTheKnownFaultsOfTheRealSets) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const auto& [name, found] : Files{
           {"bccd", ""},
           {"raccoon", ""},
           {"cones-cubes-yolo", ""},
           {"construction-darknet",
            "error path-not-found, note image-unlisted"},
           {"kitti-tiny", "note class-rare"},
           {"kitti-png", ""},
           {"tiny-coco", "warning class-unused, note class-rare"},
           {"phone-pens/roboflow-coco", ""},
           {"phone-pens/exif-originals", ""},
       }) {
    const Linted linted = Lint(SharedData(name));
    EXPECT_EQ(Found(linted), found) << name << "\n" << linted.Text();
  }
}

}  // namespace
}  // namespace ds
