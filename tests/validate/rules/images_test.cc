#include "tests/support/images.h"

#include <opencv2/core.hpp>

#include "base/files.h"
#include "formats/image/image.h"
#include "tests/validate/lint_testing.h"

namespace ds {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr Size kSize = {200, 100};

std::string Voc(std::string_view size,
                std::array<int, 4> box = {0, 20, 60, 80}) {
  return fmt::format(
      "<annotation>\n<filename>a.jpg</filename>\n{}\n<object><name>cat</name>"
      "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
      "</bndbox></object>\n</annotation>\n",
      size, box[0], box[1], box[2], box[3]);
}

std::string SizeTag(int width, int height) {
  return fmt::format("<size><width>{}</width><height>{}</height></size>", width,
                     height);
}

std::string Coco(std::string_view size, std::string_view box) {
  return fmt::format(
      R"({{"images": [{{{}"id": 1, "file_name": "a.jpg"}}],
"categories": [{{"id": 1, "name": "cat"}}],
"annotations": [{{"id": 1, "image_id": 1, "category_id": 1, "bbox": [{}],
"area": 9, "iscrowd": 0}}]}})",
      size, box);
}

class ImageRules : public testing::Test {
 protected:
  void WriteVoc(const std::string& image,
                const std::string& labels = Voc(SizeTag(200, 100))) {
    folder_.Write("JPEGImages/a.jpg", image);
    folder_.Write("Annotations/a.xml", labels);
  }

  // "severity: message" for each finding of `rule`.
  std::string Found(std::string_view rule, bool deep = false) {
    std::string text;
    const Linted linted = Lint(folder_.path(), {.deep = deep});
    for (const Finding& finding : linted.Of(rule)) {
      text +=
          fmt::format("{}: {}", ToString(finding.severity), finding.message);
    }
    return text;
  }

  void ExpectFixes(std::string_view rule, Fixes fixes = Fixes::kAll) {
    const Linted left = FixTwice(folder_.path(), fixes);
    EXPECT_THAT(left.Rules(), Not(Contains(rule))) << left.Text();
  }

  const TempFolder folder_;
  const std::string jpeg_ = SmoothJpeg(kSize, 30);
};

TEST_F(ImageRules, SoundImageDrawsNone) {
  WriteVoc(jpeg_ + "trailing bytes");
  const Linted linted = Lint(folder_.path(), {.deep = true});
  EXPECT_THAT(linted.Rules(), Not(Contains(HasSubstr("image-"))));
  EXPECT_THAT(linted.Rules(), Not(Contains("exif-orientation-ambiguous")));
}

TEST_F(ImageRules, UnreadableImageIsSetAsideWithItsLabels) {
  WriteVoc("<html>404</html>");
  folder_.Write("JPEGImages/b.jpg", jpeg_);
  folder_.Write("Annotations/b.xml", Voc(SizeTag(200, 100)));
  folder_.Write("ImageSets/Main/train.txt", "a\nb\n");
  EXPECT_THAT(Found("image-unreadable"), HasSubstr("error page"));
  ExpectFixes("image-unreadable");
  EXPECT_EQ(folder_.Read("JPEGImages/a.jpg.excluded"), "<html>404</html>");
  EXPECT_EQ(folder_.Read("ImageSets/Main/train.txt"), "b\n");
}

TEST_F(ImageRules, ImagesThatOnlyLookAmissPass) {
  WriteVoc(jpeg_.substr(0, jpeg_.size() - 2));  // Only the end marker is gone.
  EXPECT_EQ(Found("image-truncated"), "");
  WriteVoc(*EncodePng(SmoothPixels(kSize)));
  EXPECT_EQ(Found("image-unreadable"), "");
  WriteVoc(jpeg_);
  folder_.Write("JPEGImages/b.JPEG", jpeg_);
  folder_.Write("Annotations/b.xml", Voc(SizeTag(200, 100)));
  EXPECT_EQ(Found("image-extension-mismatch"), "");
}

TEST_F(ImageRules, TruncationIsOneFindingEvenInADeepRun) {
  WriteVoc(jpeg_.substr(0, 3000));
  EXPECT_EQ(Found("image-truncated"),
            "error: the JPEG is cut short after 3,000 bytes");
  EXPECT_EQ(Found("image-corrupt-data", true), "");
}

TEST_F(ImageRules, DamageInsideTakesADeepRun) {
  WriteVoc(std::string(jpeg_).erase(2000, 3000));
  EXPECT_EQ(Found("image-corrupt-data"), "");
  EXPECT_THAT(Found("image-corrupt-data", true),
              HasSubstr("error: pixels are lost"));
  WriteVoc(std::string(jpeg_).insert(20, "stray"));
  EXPECT_THAT(Found("image-corrupt-data", true), HasSubstr("note: it decodes"));
}

TEST_F(ImageRules, MisnamedImageIsRenamedWithItsReferences) {
  folder_.Write("a.jpg", *EncodePng(SmoothPixels(kSize)));
  folder_.Write("labels.json",
                Coco(R"("width": 200, "height": 100, )", "1, 2, 30, 40"));
  EXPECT_EQ(Found("image-extension-mismatch"), "note: a PNG is named .jpg");
  ExpectFixes("image-extension-mismatch");
  EXPECT_TRUE(IsFile(folder_ / "a.png"));
  EXPECT_THAT(folder_.Read("labels.json"), HasSubstr("\"a.png\""));
}

TEST_F(ImageRules, StaleSizeIsScaledWithItsBoxes) {
  WriteVoc(jpeg_, Voc(SizeTag(400, 200), {0, 20, 300, 180}));
  EXPECT_THAT(Found("image-size-mismatch"), HasSubstr("scaled by 0.5"));
  EXPECT_EQ(Found("box-overflows-image"), "");
  ExpectFixes("image-size-mismatch");
  EXPECT_EQ(folder_.Read("Annotations/a.xml"),
            Voc(SizeTag(200, 100), {0, 10, 150, 90}));
}

TEST_F(ImageRules, BoxesThatFitOnlyTheImageStayWhereTheyAre) {
  WriteVoc(jpeg_, Voc(SizeTag(100, 200), {0, 20, 180, 80}));
  EXPECT_THAT(Found("image-size-mismatch"), HasSubstr("swapped"));
  ExpectFixes("image-size-mismatch");
  EXPECT_EQ(folder_.Read("Annotations/a.xml"),
            Voc(SizeTag(200, 100), {0, 20, 180, 80}));
}

TEST_F(ImageRules, MissingSizeIsFilledIn) {
  for (const std::string& size :
       {SizeTag(0, 0), std::string("<size/>"), std::string()}) {
    WriteVoc(jpeg_, Voc(size));
    EXPECT_THAT(Found("image-size-missing"), HasSubstr("which is 200x100"));
    ExpectFixes("image-size-missing", Fixes::kSafe);
    EXPECT_EQ(Found("image-size-mismatch"), "");
  }
  WriteVoc(jpeg_, "<annotation><size><wid");
  EXPECT_EQ(Found("image-size-missing"), "");
}

TEST_F(ImageRules, MissingCocoSizeIsFilledIn) {
  folder_.Write("a.jpg", jpeg_);
  folder_.Write("labels.json", Coco(R"("height": 0, )", "1, 2, 30, 40"));
  ExpectFixes("image-size-missing", Fixes::kSafe);
  EXPECT_EQ(folder_.Read("labels.json"),
            Coco(R"("width": 200, "height": 100, )", "1, 2, 30, 40"));
}

TEST_F(ImageRules, LabelsForTheStoredFrameAreTurnedUpright) {
  folder_.Write("a.jpg", WithOrientation(jpeg_, 6));
  folder_.Write("labels.json",
                Coco(R"("width": 200, "height": 100, )", "120, 10, 50, 20"));
  EXPECT_THAT(Found("exif-orientation-ambiguous"), HasSubstr("error: "));
  EXPECT_EQ(Found("image-size-mismatch"), "");
  ExpectFixes("exif-orientation-ambiguous");
  EXPECT_EQ(folder_.Read("labels.json"),
            Coco(R"("width": 100, "height": 200, )", "70, 120, 20, 50"));
}

TEST_F(ImageRules, KittiBoxesAloneCanTellTheFrame) {
  const auto found = [&](int orientation, std::string_view box) {
    folder_.Write("images/a.jpg", WithOrientation(jpeg_, orientation));
    folder_.Write("labels/a.txt",
                  fmt::format("cat 0 0 0 {} 0 0 0 0 0 0 0\n", box));
    return Found("exif-orientation-ambiguous");
  };
  EXPECT_EQ(found(6, "10 10 50 190"), "");
  EXPECT_THAT(found(6, "10 10 190 50"), HasSubstr("error: "));
  EXPECT_THAT(found(6, "10 10 50 50"), HasSubstr("warning: "));
  EXPECT_THAT(found(3, "10 10 190 50"), HasSubstr("warning: "));
}

TEST_F(ImageRules, TooSmallMeansUnderTenPixels) {
  WriteVoc(SmoothJpeg({200, 9}), Voc(SizeTag(200, 9), {0, 1, 50, 8}));
  EXPECT_EQ(Found("image-too-small"), "warning: the image is only 200x9");
  WriteVoc(SmoothJpeg({200, 10}), Voc(SizeTag(200, 10), {0, 1, 50, 8}));
  EXPECT_EQ(Found("image-too-small"), "");
}

TEST_F(ImageRules, BlankIsNotMerelyDark) {
  WriteVoc(*EncodeJpeg(SmoothPixels(kSize) / 200));
  EXPECT_THAT(Found("image-blank", true), HasSubstr("all black"));
  folder_.Write("Annotations/a.xml", "<annotation></annotation>");
  EXPECT_EQ(Found("image-blank", true), "");
  WriteVoc(*EncodeJpeg(SmoothPixels(kSize) / 10));
  EXPECT_EQ(Found("image-blank", true), "");
}

TEST_F(ImageRules, LowBitsAreLostOnlyToASpecOfEightBits) {
  const auto found = [&](int brightest, int depth) {
    cv::Mat pixels(kSize.height, kSize.width, CV_16U);
    cv::randu(pixels, 0, brightest);
    folder_.Write("images/a.png", *EncodePng(pixels));
    folder_.Write("labels/a.txt", "cat 0 0 0 10 10 50 50 0 0 0 0 0 0 0\n");
    const std::string spec = folder_.Write("spec.txt", fmt::format(R"(
yolov4_config {{ arch: "cspdarknet_tiny" }}
augmentation_config {{
  output_width: 64 output_height: 64 output_channel: 1 output_depth: {}
}}
dataset_config {{
  data_sources {{ label_directory_path: "labels" image_directory_path: "images" }}
  target_class_mapping {{ key: "cat" value: "cat" }}
}})",
                                                                   depth));
    return Lint(spec).Of("image-depth-loss").size();
  };
  EXPECT_EQ(found(4096, 8), 1);
  EXPECT_EQ(found(4096, 16), 0);
  EXPECT_EQ(found(60000, 8), 0);
}

TEST(ImageRulesOnRealData, FindOnlyThePhotoWhoseFrameCannotBeTold) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const char* name :
       {"raccoon", "kitti-png", "tiny-coco", "phone-pens/exif-originals"}) {
    const Linted linted = Lint(SharedData(name), {.deep = true});
    std::vector<std::string> rules = linted.Rules();
    std::erase_if(rules, [](const std::string& rule) {
      return !rule.starts_with("image-") || rule == "image-duplicate";
    });
    EXPECT_THAT(rules, IsEmpty()) << linted.Text();
    EXPECT_EQ(linted.Of("exif-orientation-ambiguous").size(), name[0] == 'p');
  }
}

}  // namespace
}  // namespace ds
