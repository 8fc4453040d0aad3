// Our Huffman stages against libjpeg's own.
#include "formats/image/jpeg.h"

#include <turbojpeg.h>

#include <opencv2/core.hpp>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "formats/image/image.h"
#include "tests/support/image_files.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

// Empty if libjpeg has any complaint.
cv::Mat LibraryDecode(const std::string& jpeg, Size size) {
  cv::Mat pixels(size.height, size.width, CV_8UC3);
  tjhandle decoder = tjInitDecompress();
  const int result = tjDecompress2(
      decoder, reinterpret_cast<const uint8_t*>(jpeg.data()), jpeg.size(),
      pixels.data, size.width, 0, size.height, TJPF_RGB, 0);
  tjDestroy(decoder);
  return result == 0 ? pixels : cv::Mat();
}

TEST(JpegDecoder, GivesLibjpegsPixelsForEveryKindOfScan) {
  Random random{1};
  for (int i = 0; i < 60; ++i) {
    const Size size{200 + static_cast<int>(random.Below(60)),
                    150 + static_cast<int>(random.Below(60))};
    cv::Mat pixels = SmoothPixels(size, i % 3 == 0 ? 250 : 25, i);
    if (i % 7 == 0) cv::extractChannel(pixels, pixels, 1);
    const std::string jpeg =
        JpegOf(pixels, {.quality = i % 4 == 0 ? 100 : 60 + i % 40,
                        .across = 1 + static_cast<int>(random.Below(2)),
                        .down = 1 + static_cast<int>(random.Below(2)),
                        .restart_interval = random.Chance(0.4) ? 1 + i : 0,
                        .own_tables = random.Chance(0.5),
                        .progressive = random.Chance(0.1)});
    ASSERT_OK_AND_ASSIGN(const cv::Mat ours, DecodeImage(jpeg));
    EXPECT_EQ(MeanDifference(ours, LibraryDecode(jpeg, size)), 0) << i;
  }
}

TEST(JpegDecoder, GivesLibjpegsPixelsForRealPhotos) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::vector<std::string> paths =
      Glob(SharedData("tiny-coco/val2017/*.jpg"));
  ASSERT_FALSE(paths.empty());
  for (const std::string& path : paths) {
    ASSERT_OK_AND_ASSIGN(const std::string jpeg, ReadFile(path));
    ASSERT_OK_AND_ASSIGN(const cv::Mat ours, DecodeImage(jpeg));
    EXPECT_EQ(MeanDifference(ours, LibraryDecode(jpeg, {ours.cols, ours.rows})),
              0)
        << path;
  }
}

TEST(JpegDecoder, AgreesWithLibjpegOnFlippedBytes) {
  const Size size{160, 120};
  Random random{2};
  int noticed = 0;
  for (const int interval : {0, 7}) {
    const std::string sound =
        JpegOf(SmoothPixels(size, 60), {.restart_interval = interval});
    for (int i = 0; i < 150; ++i) {
      std::string jpeg = sound;
      jpeg[700 + random.Below(jpeg.size() - 710)] ^= 1 + random.Below(255);
      const cv::Mat expected = LibraryDecode(jpeg, size);
      const auto ours = DecodeJpeg(jpeg, false, {});
      const bool complains =
          !ours.ok() || ours->damage != Inspection::Damage::kNone;
      ASSERT_EQ(complains, expected.empty()) << i;
      ASSERT_TRUE(complains || MeanDifference(ours->pixels, expected) == 0)
          << i;
      noticed += complains;
    }
  }
  EXPECT_GT(noticed, 20);
}

TEST(JpegDecoder, ConvertsOtherColoursToRgb) {
  const cv::Mat rgb = SmoothPixels({64, 48});
  // With no black ink, Adobe's inverted values are the RGB ones.
  cv::Mat cmyk;
  cv::merge(std::vector{rgb, cv::Mat(rgb.size(), CV_8U, cv::Scalar(255))},
            cmyk);
  for (const std::string& jpeg : {JpegOf(cmyk, {.stored_as = JCS_CMYK}),
                                  JpegOf(cmyk, {.stored_as = JCS_YCCK}),
                                  JpegOf(rgb, {.stored_as = JCS_RGB})}) {
    ASSERT_OK_AND_ASSIGN(const cv::Mat pixels, DecodeImage(jpeg));
    EXPECT_LT(MeanDifference(pixels, rgb), 2);
    ASSERT_OK_AND_ASSIGN(const cv::Mat grey,
                         DecodeImage(jpeg, {.channels = 1}));
    EXPECT_EQ(grey.type(), CV_8UC1);
  }
}

TEST(JpegDecoder, ProgressivePhotoCutBetweenScansHasLostPixels) {
  std::string jpeg = JpegOf(SmoothPixels({64, 48}, 20), {.progressive = true});
  jpeg.resize(jpeg.rfind("\xFF\xC4"));
  EXPECT_FALSE(LacksOnlyItsEndMarker(jpeg));
  EXPECT_FALSE(DecodeImage(jpeg).ok());
}

TEST(JpegDecoder, ArithmeticScanThatIsCutHasLostPixels) {
  const std::string jpeg =
      JpegOf(SmoothPixels({64, 48}, 40), {.arithmetic = true});
  EXPECT_OK(DecodeImage(jpeg));
  EXPECT_FALSE(DecodeImage(jpeg.substr(0, jpeg.size() - 100)).ok());
}

TEST(JpegDecoder, MakesUpNoneOfTheGigabytesThatADamagedSizeClaims) {
  const int64_t before = PeakResidentBytes();
  for (const bool progressive : {false, true}) {
    std::string jpeg =
        JpegOf(SmoothPixels({16, 16}), {.progressive = progressive});
    jpeg.replace(jpeg.find(progressive ? "\xFF\xC2" : "\xFF\xC0") + 5, 4,
                 "\x40\x01\x40\x01");
    ASSERT_EQ(ReadImageHeader(jpeg)->stored_size, (Size{16385, 16385}));
    EXPECT_FALSE(DecodeImage(jpeg).ok());
    EXPECT_FALSE(DecodeJpegPlanes(jpeg, {}).ok());
    EXPECT_EQ(InspectImage(jpeg).damage, Inspection::Damage::kLostPixels);
  }
  EXPECT_LT(PeakResidentBytes() - before, 100'000'000);
}

TEST(JpegDecoder, RefusesEndlessScans) {
  std::string jpeg = JpegOf(SmoothPixels({16, 16}), {.progressive = true});
  const size_t start = jpeg.find("\xFF\xDA");
  const std::string scan =
      jpeg.substr(start, jpeg.find("\xFF\xC4", start) - start);
  for (int i = 0; i < 500; ++i) jpeg.insert(start, scan);
  EXPECT_THAT(MessageOf(DecodeImage(jpeg).status()),
              testing::HasSubstr("over the limit of 500 scans"));
}

TEST(JpegEncoder, MatchesLibjpegInErrorAndSize) {
  for (const int quality : {5, 50, 90, 100}) {
    for (const int noise : {0, 10, 400}) {
      cv::Mat grey;
      cv::extractChannel(SmoothPixels({96, 64}, noise), grey, 0);
      grey.rowRange(0, 20) = 0;
      grey.colRange(80, 96) = 255;
      ASSERT_OK_AND_ASSIGN(const std::string ours,
                           EncodeJpegPlanes({grey}, {96, 64}, quality));
      ASSERT_OK_AND_ASSIGN(const std::string theirs, EncodeJpeg(grey, quality));
      const auto error = [&](const std::string& jpeg) {
        cv::Mat decoded = LibraryDecode(jpeg, {96, 64});
        if (!decoded.empty()) cv::extractChannel(decoded, decoded, 0);
        return MeanDifference(decoded, grey);
      };
      EXPECT_LE(error(ours), error(theirs) * 1.02 + 0.02) << quality;
      EXPECT_LE(ours.size(), theirs.size() * 1.02) << quality;
    }
  }
}

}  // namespace
}  // namespace ds
