#include <functional>

#include "base/random.h"
#include "tests/validate/scene.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// "rule severity" for each finding about boxes.
std::vector<std::string> BoxFindings(const Linted& linted) {
  std::vector<std::string> found;
  for (const Finding& finding : linted.findings) {
    if (!finding.rule->name.starts_with("box-")) continue;
    found.push_back(
        fmt::format("{} {}", finding.rule->name, ToString(finding.severity)));
  }
  return found;
}

TEST(BoxRules, JudgeOneBoxAndPassItsNearMiss) {
  const std::pair<std::string, std::string> cases[] = {
      {"50 20 30 60", "box-inverted error"},
      {"30 60 50 20", "box-inverted error"},
      {"30 20 30 60", "box-empty error"},
      {"30 20 30.5 60", ""},
      {"200 20 230 60", "box-outside-image error"},
      {"150 20 201 60", ""},
      {"-1 -1 30 60", ""},
      {"150 20 202 60", "box-overflows-image warning"},
      {"190 20 230 60", "box-overflows-image error"},
      {"10 10 90 90", "box-duplicate warning"},
      {"10 10 90 91", "box-duplicate warning"},
      {"10 10 90 96", ""},
  };
  for (const auto& [box, expected] : cases) {
    Scene scene;
    scene.Add("a", Scene::Row("10 10 90 90") + Scene::Row(box));
    const std::vector<std::string> found = BoxFindings(scene.Lint());
    EXPECT_EQ(found, std::vector<std::string>(!expected.empty(), expected))
        << box;
  }
}

TEST(BoxRules, LeaveIgnoreRegionsAlone) {
  Scene scene;
  scene.Add(
      "a", Scene::Row("10 10 90 90") + Scene::Row("190 20 230 60", "DontCare"));
  EXPECT_THAT(BoxFindings(scene.Lint()), IsEmpty());
}

std::string Voc(std::initializer_list<std::array<int, 4>> boxes) {
  std::string xml =
      "<annotation>\n\t<size><width>200</width><height>100</height></size>\n";
  for (const auto& [left, top, right, bottom] : boxes) {
    xml += fmt::format(
        "\t<object>\n\t\t<name>car</name>\n\t\t<bndbox><xmin>{}</"
        "xmin><ymin>{}</ymin>"
        "<xmax>{}</xmax><ymax>{}</ymax></bndbox>\n\t</object>\n",
        left, top, right, bottom);
  }
  return xml + "</annotation>\n";
}

TEST(BoxRules, AllowForVocsInclusiveEdges) {
  const TempFolder folder;
  folder.Write("a.jpg", TestJpeg(Scene::kSize, 1));
  folder.Write(
      "a.xml",
      Voc({{1, 1, 200, 100}, {9, 9, 9, 9}, {5, 5, 5, 50}, {31, 5, 30, 50}}));
  EXPECT_THAT(BoxFindings(Lint(folder.path())),
              ElementsAre("box-inverted error", "box-empty warning"));
  EXPECT_THAT(BoxFindings(FixTwice(folder.path())), IsEmpty());
  EXPECT_EQ(folder.Read("a.xml"),
            Voc({{1, 1, 200, 100}, {5, 5, 5, 50}, {30, 5, 31, 50}}));
}

TEST(BoxRules, RemoveNeighboursFromJson) {
  const auto coco = [](std::initializer_list<std::pair<int, int>> boxes) {
    std::string list;
    for (const auto& [id, width] : boxes) {
      list += fmt::format(
          R"({}{{"id":{},"image_id":1,"category_id":1,"iscrowd":0,"area":1,"bbox":[5,5,{},9]}})",
          list.empty() ? "" : ",", id, width);
    }
    return R"({"images":[{"id":1,"file_name":"a.jpg","width":200,"height":100}],)"
           R"("categories":[{"id":1,"name":"car"}],"annotations":[)" +
           list + "]}";
  };
  const TempFolder folder;
  folder.Write("a.jpg", TestJpeg(Scene::kSize, 1));
  folder.Write("labels.json",
               coco({{1, 0}, {2, 0}, {3, 7}, {4, 0}, {5, 0}, {6, 0}}));
  EXPECT_THAT(BoxFindings(FixTwice(folder.path())), IsEmpty());
  EXPECT_EQ(folder.Read("labels.json"), coco({{3, 7}}));
}

TEST(BoxRules, ClipOnlyOnRequest) {
  Scene scene;
  scene.Add("a", Scene::Row("150 20 210 60") + Scene::Row("50.50 20 30 60"));
  EXPECT_THAT(BoxFindings(FixTwice(scene.path())),
              ElementsAre("box-overflows-image warning"));
  EXPECT_THAT(BoxFindings(FixTwice(scene.path(), Fixes::kAll)), IsEmpty());
  EXPECT_THAT(scene.Read("labels/a.txt"),
              testing::StartsWith(Scene::Row("150 20 200 60")));
}

// 30 images with 8 random boxes each, written by `row`.
void AddBoxes(Scene& scene, const std::function<std::string(const Box&)>& row) {
  Random random({7});
  for (int image = 0; image < 30; ++image) {
    std::string labels;
    for (int i = 0; i < 8; ++i) {
      const float width = 20 + random.Below(40);
      const float height = 20 + random.Below(30);
      const float left = random.Below(200 - width);
      const float top = random.Below(100 - height);
      labels += row({left, top, left + width, top + height});
    }
    scene.Add(fmt::format("image{}", image), labels);
  }
}

std::string Kitti(float a, float b, float c, float d) {
  return Scene::Row(fmt::format("{} {} {} {}", a, b, c, d));
}

std::string Yolo(float a, float b, float c, float d) {
  return fmt::format("0 {:.6f} {:.6f} {:.6f} {:.6f}\n", a / 200, b / 100,
                     c / 200, d / 100);
}

TEST(BoxRules, NameOneCauseForAWholeDatasetAndUndoIt) {
  struct Case {
    std::string rule;
    std::string words;
    std::string (*row)(const Box&);
  };
  const Case cases[] = {
      {"box-units", "shares of the image",
       [](const Box& b) {
         return Kitti(b.x_min / 200, b.y_min / 100, b.x_max / 200,
                      b.y_max / 100);
       }},
      {"box-units", "in pixels",
       [](const Box& b) {
         return Yolo((b.x_min + b.x_max) * 100, (b.y_min + b.y_max) * 50,
                     b.Width() * 200, b.Height() * 100);
       }},
      {"box-units", "percentages",
       [](const Box& b) {
         return Yolo((b.x_min + b.x_max) * 50, (b.y_min + b.y_max) * 50,
                     b.Width() * 100, b.Height() * 100);
       }},
      {"box-convention", "left, top, width, height",
       [](const Box& b) {
         return Kitti(b.x_min, b.y_min, b.Width(), b.Height());
       }},
      {"box-convention", "left, top, width, height",
       [](const Box& b) {
         return Yolo(b.x_min, b.y_min, b.Width(), b.Height());
       }},
      {"box-convention", "left, top, right, bottom",
       [](const Box& b) { return Yolo(b.x_min, b.y_min, b.x_max, b.y_max); }},
      {"box-convention", "y before x",
       [](const Box& b) { return Kitti(b.y_min, b.x_min, b.y_max, b.x_max); }},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.words);
    Scene scene;
    const bool is_yolo = each.row({1, 1, 2, 2}).starts_with('0');
    if (is_yolo) scene.Write("classes.txt", "car\n");
    std::vector<Box> meant;
    AddBoxes(scene,
             [&](const Box& box) { return each.row(meant.emplace_back(box)); });
    const Linted linted = scene.Lint();
    ASSERT_THAT(BoxFindings(linted), ElementsAre(each.rule + " error"))
        << linted.Text();
    const Finding finding = linted.Of(each.rule)[0];
    EXPECT_THAT(finding.message, HasSubstr(each.words));
    EXPECT_EQ(finding.count, 240);

    EXPECT_THAT(BoxFindings(FixTwice(scene.path(), Fixes::kAll)), IsEmpty());
    scene.Write("labels/image1.txt",
                is_yolo ? Yolo(5, 5, 0, 0) : Kitti(5, 5, 5, 5));
    const Linted after = scene.Lint();  // Its finding leads to the samples.
    const Sample& first =
        after.Of("box-empty").at(0).evidence->dataset.samples[0];
    EXPECT_GT(Iou(first.BoxOf(first.objects[0]), meant[0]), 0.999);
  }
}

TEST(BoxRules, FindOneFileInAnotherUnit) {
  Scene scene;
  scene.Write("classes.txt", "car\n");
  scene.Add("a", Yolo(50, 50, 20, 20));
  scene.Add("b", "0 150 50 20 20\n0 30 30 10 10\n");
  EXPECT_THAT(BoxFindings(scene.Lint()), ElementsAre("box-units error"));
}

TEST(BoxRules, BlameNoUnitOrConventionOnLittleEvidence) {
  Scene scene;
  scene.Add("a", Kitti(0, 0, 1, 1));
  EXPECT_THAT(BoxFindings(scene.Lint()), IsEmpty());
  for (const int count : {19, 20}) {
    std::string labels;
    for (int i = 0; i < count; ++i) labels += Kitti(50 + 5 * i, 60, 20, 30);
    scene.Add("a", labels);
    EXPECT_EQ(scene.Lint().Of("box-convention").size(), count == 20);
  }
}

TEST(BoxRules, NoticeLabelsOfAnotherScale) {
  const std::pair<float, std::string> cases[] = {
      {1, ""},
      {0.8, ""},
      {2, "box-scale-mismatch error"},
      {1.3, "box-scale-mismatch error"},
      {0.5, "box-scale-mismatch warning"}};
  for (const auto& [factor, expected] : cases) {
    Scene scene;
    AddBoxes(scene, [scale = factor](const Box& b) {
      return Kitti(b.x_min * scale, b.y_min * scale, b.x_max * scale,
                   b.y_max * scale);
    });
    EXPECT_EQ(BoxFindings(scene.Lint()),
              std::vector<std::string>(!expected.empty(), expected))
        << factor;
  }
}

TEST(BoxRules, TakeBoxesOverAllFourBordersAsMeant) {
  Scene scene;
  AddBoxes(scene, [](const Box& b) {
    return Kitti(b.x_min - 20, b.y_min - 20, b.x_max + 20, b.y_max + 20);
  });
  EXPECT_THAT(scene.Lint().Rules(Severity::kError), IsEmpty());
}

TEST(BoxRules, ReportAClassConflictUnlessItIsTheRule) {
  for (const int every : {1, 100}) {
    Scene scene;
    int count = 0;
    AddBoxes(scene, [&](const Box& b) {
      const std::string box =
          fmt::format("{} {} {} {}", b.x_min, b.y_min, b.x_max, b.y_max);
      return Scene::Row(box) +
             (count++ % every == 0 ? Scene::Row(box, "parked") : "");
    });
    EXPECT_EQ(scene.Lint().Of("box-class-conflict").size(), every == 1 ? 0 : 3);
  }
}

TEST(BoxRules, ListASliverAmongItsClass) {
  Scene scene;
  AddBoxes(scene, [](const Box& b) {
    return Kitti(b.x_min, b.y_min, b.x_max, b.y_max);
  });
  scene.Add("odd", Kitti(10, 10, 190, 12) + Kitti(10, 30, 100, 60));
  const Linted linted = scene.Lint();
  ASSERT_THAT(BoxFindings(linted), ElementsAre("box-outlier note"));
  EXPECT_EQ(linted.Of("box-outlier")[0].at.line, 1);
}

TEST(BoxRules, FindTheOneCopyInACrowd) {
  std::string labels;
  for (int i = 0; i < 10'000; ++i) {
    const float left = i % 100 * 1.5;
    const float top = i / 100 * 0.75;  // NOLINT(bugprone-integer-division)
    labels += Kitti(left, top, left + 9, top + 9);
  }
  Scene scene;
  scene.Add("a", labels + Kitti(75.1, 30, 84.1, 39));
  const std::vector<Finding> found = scene.Lint().Of("box-duplicate");
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].at.line, 10'001);
  EXPECT_EQ(found[0].related[0].at.line, 4051);
}

}  // namespace
}  // namespace ds
