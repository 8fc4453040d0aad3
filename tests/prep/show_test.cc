// stats, anchors and preview.
#include <algorithm>

#include "formats/image/image.h"
#include "tests/prep/prep_testing.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;

using Show = DsprepTest;

TEST_F(Show, StatsCountRegionsApart) {
  Draw("in", {.count = 5, .val_percent = 40, .max_shapes = 1});
  temp_.Write("in/val/labels/shapes_00004.txt",
              "DontCare -1 -1 -10 1 1 9 9 -1 -1 -1 -1000 -1000 -1000 -10\n");
  std::string json = Succeed("stats in --json");
  std::erase_if(json, [](char c) { return c <= ' '; });
  EXPECT_EQ(json, R"({"images":5,"boxes":4,"ignored":1,"classes":{"circle":2,)"
                  R"("square":1,"triangle":1},"splits":{"train":3,"val":2}})");
  EXPECT_THAT(Succeed("stats in"),
              AllOf(HasRow("val 2 1 1 0 1"), HasRow("circle 2 2 1 1"),
                    HasRow("128x96 5"), HasRow("8 to 16 0")));
}

TEST_F(Show, AnchorsAreSpecLinesAtTheInputSize) {
  Draw("in", {.count = 2, .size = {200, 100}});
  const auto row = [](int width, int height) {
    return fmt::format("circle 0 0 0 0 0 {} {} 0 0 0 0 0 0 0\n", width, height);
  };
  temp_.Write("in/labels/shapes_00000.txt", row(20, 10) + row(100, 80));
  temp_.Write("in/labels/shapes_00001.txt", row(20, 10) + row(4, 4));
  const std::string lines =
      "big_anchor_shape: \"[(50.00, 40.00)]\"\n"
      "mid_anchor_shape: \"[(10.00, 5.00)]\"\n";
  EXPECT_THAT(Succeed("anchors in --size 100x100 -n 2"), HasSubstr(lines));
  EXPECT_THAT(Succeed("yolo_v4 kmeans -l in/labels -i in/images -x 100 -y 100 "
                      "--num_c 2 --min_x 3 --results_dir r"),
              AllOf(HasSubstr("(10.00, 5.00)\n(50.00, 40.00)\n"),
                    HasSubstr("3 boxes"), HasSubstr(lines)));
  EXPECT_THAT(temp_.Read("r/status.json"),
              HasSubstr("anchors\":\"[(10.00, 5.00), (50.00, 40.00)]\""));
  EXPECT_THAT(Succeed("anchors in --size 100x100 -n 3"),
              HasSubstr("small_anchor_shape: \"[(2.00, 2.00)]\""));
  EXPECT_THAT(Fail(1, "anchors in --size 100x100"),
              HasSubstr("the data has 3"));
}

TEST_F(Show, PreviewDrawsFromRecordsAndSparesOtherPictures) {
  Draw("in", {.count = 12, .max_shapes = 1});
  Succeed("kitti2rec in -o rec");
  EXPECT_THAT(Succeed("preview rec -o sheet.png --class square"),
              HasSubstr("4 of 12 images"));
  const cv::Mat sheet = DecodeImage(temp_.Read("sheet.png")).value();
  EXPECT_GT(sheet.total(), 4 * 128 * 96);
  EXPECT_TRUE(std::any_of(sheet.begin<cv::Vec3b>(), sheet.end<cv::Vec3b>(),
                          IsShapePixel));
  Succeed("preview in -o sheet.png");
  temp_.Write("preview.jpg", "someone's");
  EXPECT_THAT(Fail(2, "preview in"), HasSubstr("not written by dskit"));
}

TEST_F(Show, AnchorsThatFitNoHeadsAreNoSpecLines) {
  Draw("in");
  EXPECT_THAT(Succeed("anchors in --size 128x96 -n 5"),
              AllOf(HasSubstr("smallest first"),
                    testing::Not(HasSubstr("anchor_shape"))));
}

}  // namespace
}  // namespace ds
