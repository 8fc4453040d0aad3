// Files that other programs wrote are in tests/interop/images_test.py.
#include "formats/image/image.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/random.h"
#include "formats/image/draw.h"
#include "formats/image/inspect.h"
#include "formats/image/planes.h"
#include "formats/image/transform.h"
#include "tests/support/images.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

// What a camera stores for `upright`, by EXIF's own table of where the stored
// first row and column belong.
cv::Mat Stored(const cv::Mat_<cv::Vec3b>& upright, int orientation) {
  const int right = upright.cols - 1;
  const int bottom = upright.rows - 1;
  cv::Mat_<cv::Vec3b> stored(orientation < 5 ? upright.size()
                                             : upright.t().size());
  for (int row = 0; row < stored.rows; ++row) {
    for (int col = 0; col < stored.cols; ++col) {
      const cv::Point places[] = {{col, row},
                                  {right - col, row},
                                  {right - col, bottom - row},
                                  {col, bottom - row},
                                  {row, col},
                                  {right - row, col},
                                  {right - row, bottom - col},
                                  {row, bottom - col}};
      stored(row, col) = upright(places[orientation - 1]);
    }
  }
  return stored;
}

std::string TurnedJpeg(const cv::Mat& upright, int orientation) {
  return WithOrientation(*EncodeJpeg(Stored(upright, orientation), 95),
                         orientation);
}

// The problem that probing finds, as "rule: message".
std::string FaultOf(const std::string& bytes) {
  const TempFolder folder;
  Dataset dataset;
  dataset.samples.push_back({.image = {folder.Write("a.jpg", bytes)}});
  ProbeImages(dataset);
  ProbeImages(dataset);
  EXPECT_LE(dataset.problems.size(), 1);
  if (dataset.problems.empty()) return "";
  const Problem& problem = dataset.problems[0];
  EXPECT_EQ(problem.sample, 0);
  EXPECT_EQ(LocationOf(problem.status).path, folder / "a.jpg");
  EXPECT_EQ(dataset.samples[0].header.has_value(),
            problem.rule == "image-truncated");
  return fmt::format("{}: {}", problem.rule, MessageOf(problem.status));
}

TEST(Probe, SaysWhatAFileReallyIs) {
  std::string huge = *EncodePng(SmoothPixels({8, 8}));
  huge.replace(16, 8, "\0\1\0\0\0\1\0\0"s);
  const std::pair<std::string, std::string> cases[] = {
      {"", "image-unreadable: the file is empty"},
      {"\n<!DOCTYPE html>", "a saved error page"},
      {"GIF89a", "no decoder for a GIF"},
      {"\0\0\0\030ftypheic"s, "no decoder for a HEIC image"},
      {std::string(5000, 0), "filled with zeros"},
      {"hello", "not a JPEG, PNG, BMP, WebP or TIFF"},
      {SmoothJpeg({32, 32}).substr(0, 100),
       "JPEG header is damaged or cut short"},
      {huge, "65536x65536 is over the limit"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n",
       "lfs-pointer"},
  };
  for (const auto& [bytes, expected] : cases) {
    EXPECT_THAT(FaultOf(bytes), HasSubstr(expected));
  }
}

TEST(Probe, TellsACutFileFromOneWithAnOddEnd) {
  const std::string jpeg = SmoothJpeg({160, 120}, 40);
  const std::string png = *EncodePng(SmoothPixels({160, 120}, 40));
  const std::string half = jpeg.substr(0, jpeg.size() / 2);
  // A thumbnail's end marker comes before the scan.
  const std::string with_thumbnail =
      std::string(half).insert(2, "\xFF\xE2\0\x06\xFF\xD8\xFF\xD9"s);
  for (const std::string& cut : {half, half + std::string(9000, 0),
                                 with_thumbnail, png.substr(0, 5000)}) {
    EXPECT_THAT(FaultOf(cut), HasSubstr("image-truncated"));
  }
  const std::string video(100'000, 'v');
  for (const std::string& whole :
       {jpeg, jpeg + "\n", jpeg + video, jpeg + jpeg, png, png + video,
        jpeg.substr(0, jpeg.size() - 2)}) {
    EXPECT_EQ(FaultOf(whole), "");
    EXPECT_OK(DecodeImage(whole));
  }
}

TEST(Probe, ReadsTheSameHeaderFromAFileAsFromMemory) {
  std::string jpeg = WithOrientation(SmoothJpeg({50, 30}), 6);
  jpeg.insert(2, "\xFF\xE2\xFF\xFF" + std::string(0xFFFD, '\xFF') + "stray");
  const TempFolder folder;
  Dataset dataset;
  dataset.samples.push_back({.image = {folder.Write("a.png", jpeg)}});
  ProbeImages(dataset);
  ASSERT_OK_AND_ASSIGN(const ImageHeader header, ReadImageHeader(jpeg));
  EXPECT_EQ(dataset.samples[0].header, header);
  EXPECT_EQ(header.UprightSize(), (Size{30, 50}));
  EXPECT_EQ(header.byte_count, jpeg.size());
}

TEST(Decode, AppliesEveryOrientation) {
  const cv::Mat upright = SmoothPixels({70, 41});
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string jpeg = TurnedJpeg(upright, orientation);
    ASSERT_OK_AND_ASSIGN(const cv::Mat pixels, DecodeImage(jpeg));
    EXPECT_LT(MeanDifference(pixels, upright), 2) << orientation;
    EXPECT_NEAR(InspectImage(jpeg).thumbnail[kThumbnailSide - 1], 122, 6);
  }
}

TEST(DecodePlanes, TurnsAndResizesEachPlane) {
  const cv::Mat upright = SmoothPixels({141, 83});
  for (int orientation = 1; orientation <= 8; ++orientation) {
    for (const Size size : {Size{141, 83}, Size{50, 30}}) {
      ASSERT_OK_AND_ASSIGN(
          const ImagePlanes planes,
          DecodePlanes(TurnedJpeg(upright, orientation), {size, {60, 100}}));
      ASSERT_TRUE(planes.ycbcr);
      EXPECT_EQ(planes.samples[1].size(), cv::Size(60, 42));
      std::vector<cv::Mat> ycrcb;
      for (const int p : {0, 2, 1})
        ycrcb.push_back(ResizeImage(planes.samples[p], size));
      cv::Mat rgb;
      cv::merge(ycrcb, rgb);
      cv::cvtColor(rgb, rgb, cv::COLOR_YCrCb2RGB);
      EXPECT_LT(MeanDifference(rgb, ResizeImage(upright, size)), 2);
    }
  }
}

TEST(Decode, ShrinksNoFurtherThanAllowed) {
  const std::string jpeg = WithOrientation(SmoothJpeg({320, 160}), 6);
  EXPECT_EQ(DecodeImage(jpeg, {.at_least = {40, 80}})->size(),
            cv::Size(40, 80));
  EXPECT_EQ(DecodeImage(jpeg, {.at_least = {41, 80}})->size(),
            cv::Size(80, 160));
}

TEST(Decode, KeepsPngsExactlyAndScalesTheirDepth) {
  cv::Mat deep(9, 11, CV_16UC3);
  cv::randu(deep, 0, 65536);
  cv::Mat deep_grey;
  cv::extractChannel(deep, deep_grey, 0);
  for (const cv::Mat& pixels : {deep, deep_grey}) {
    const int channels = pixels.channels();
    ASSERT_OK_AND_ASSIGN(const std::string png, EncodePng(pixels));
    EXPECT_EQ(MeanDifference(*DecodeImage(png, {channels, true}), pixels), 0);
    cv::Mat shallow;
    pixels.convertTo(shallow, CV_8U, 255.0 / 65535);
    EXPECT_EQ(MeanDifference(*DecodeImage(png, {channels}), shallow), 0);
    EXPECT_EQ(
        MeanDifference(*DecodeImage(*EncodePng(shallow), {channels}), shallow),
        0);
  }
}

TEST(Decode, NeverMakesUpThePixelsOfACutFile) {
  const cv::Mat pixels = SmoothPixels({24, 20}, 30);
  for (const std::string& whole : {*EncodeJpeg(pixels), *EncodePng(pixels)}) {
    for (size_t length = 0; length < whole.size() - 30; length += 7) {
      EXPECT_FALSE(DecodeImage(whole.substr(0, length)).ok()) << length;
    }
  }
}

// The triangle filter, in doubles.
cv::Mat ReferenceResize(const cv::Mat& pixels, Size size) {
  const auto weights = [](int from, int to) {
    const double step = 1.0 * from / to;
    cv::Mat_<double> matrix(to, from);
    for (int i = 0; i < to; ++i) {
      for (int j = 0; j < from; ++j) {
        const double distance = std::abs(j + 0.5 - (i + 0.5) * step);
        matrix(i, j) = std::max(1 - distance / std::max(step, 1.0), 0.0);
      }
      matrix.row(i) /= cv::sum(matrix.row(i))[0];
    }
    return matrix;
  };
  std::vector<cv::Mat> planes;
  cv::split(pixels, planes);
  for (cv::Mat& plane : planes) {
    plane.convertTo(plane, CV_64F);
    plane = weights(pixels.rows, size.height) * plane *
            weights(pixels.cols, size.width).t();
    plane.convertTo(plane, pixels.depth());
  }
  cv::Mat resized;
  cv::merge(planes, resized);
  return resized;
}

TEST(Resize, IsTheTriangleFilterAtAnySize) {
  Random random{3};
  const auto side = [&] { return 1 + static_cast<int>(random.Below(90)); };
  for (int i = 0; i < 300; ++i) {
    const bool is_deep = i % 5 == 0;
    cv::Mat pixels(side(), side(),
                   CV_MAKETYPE(is_deep ? CV_16U : CV_8U, i % 2 == 0 ? 1 : 3));
    cv::randu(pixels, 0, is_deep ? 65536 : 256);
    const Size size{side(), side()};
    EXPECT_LE(cv::norm(ResizeImage(pixels, size), ReferenceResize(pixels, size),
                       cv::NORM_INF),
              is_deep ? 32 : 1)
        << pixels.size() << " to " << ToString(size);
  }
}

TEST(FitImage, CopiesWhatNeedsNoChange) {
  const std::string jpeg = SmoothJpeg({64, 48}) + "trailer";
  EXPECT_EQ(*FitImage(jpeg, FitWithin({64, 48}, 100)), jpeg);
  EXPECT_THAT(MessageOf(FitImage(jpeg, FitWithin({48, 64}, 100)).status()),
              HasSubstr("the image is 64x48"));
}

TEST(FitImage, TurnsWholeBlocksWithoutLossAndOthersWithLittle) {
  for (int orientation = 2; orientation <= 8; ++orientation) {
    for (const Size size : {Size{64, 48}, Size{61, 43}}) {
      const std::string jpeg = TurnedJpeg(SmoothPixels(size, 20), orientation);
      ASSERT_OK_AND_ASSIGN(const std::string turned,
                           FitImage(jpeg, {size, size, size}, 10));
      EXPECT_EQ(ReadImageHeader(turned)->orientation, 1);
      // The inverse DCT rounds differently along its two axes.
      EXPECT_LT(
          MeanDifference(*DecodeImage(turned, {1}), *DecodeImage(jpeg, {1})),
          size.width == 64 ? 0.1 : 2)
          << orientation;
    }
  }
}

// The centre of brightness in one channel, in continuous pixels.
cv::Point2d CenterOf(const cv::Mat& pixels, int channel) {
  cv::Mat plane;
  cv::extractChannel(pixels, plane, channel);
  cv::threshold(plane, plane, 40, 0, cv::THRESH_TOZERO);
  const cv::Moments moments = cv::moments(plane);
  return {moments.m10 / moments.m00 + 0.5, moments.m01 / moments.m00 + 0.5};
}

TEST(FitImage, MovesPixelsAsTheFitMovesBoxes) {
  Random random{4};
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random.Below(high - low));
  };
  for (int i = 0; i < 72; ++i) {
    const Size size{between(100, 500), between(100, 500)};
    const cv::Rect rect(between(10, size.width / 2),
                        between(10, size.height / 2), size.width / 3,
                        size.height / 3);
    cv::Mat upright = cv::Mat::zeros(size.height, size.width, CV_8UC3);
    upright(rect) = cv::Scalar(40, 40, 250);  // Mostly chroma.
    const Fit fit = FitTo(size, {between(50, 130), between(50, 130)},
                          static_cast<FitMode>(i % 3));
    const std::string bytes =
        i % 9 == 0 ? *EncodePng(upright) : TurnedJpeg(upright, i % 9);
    ASSERT_OK_AND_ASSIGN(const std::string fitted, FitImage(bytes, fit, 98));
    ASSERT_OK_AND_ASSIGN(const ImageHeader header, ReadImageHeader(fitted));
    ASSERT_EQ(header.stored_size, fit.canvas);
    EXPECT_EQ(header.codec, CodecAfter(*ReadImageHeader(bytes), fit));
    const Box box = fit.ToCanvas(
        {1.f * rect.x, 1.f * rect.y, 1.f * rect.br().x, 1.f * rect.br().y});
    const cv::Point2d center = CenterOf(*DecodeImage(fitted), 2);
    EXPECT_NEAR(center.x, (box.x_min + box.x_max) / 2, 0.3) << i;
    EXPECT_NEAR(center.y, (box.y_min + box.y_max) / 2, 0.3) << i;
  }
}

TEST(FitImage, KeepsColoursAndPadsWithBlack) {
  const Fit fit = FitTo({300, 150}, {96, 96}, FitMode::kLetterbox);
  const cv::Mat pixels = *DecodeImage(*FitImage(SmoothJpeg(fit.source), fit));
  EXPECT_LT(MeanDifference(pixels.rowRange(24, 72), SmoothPixels(fit.content)),
            3);
  EXPECT_EQ(cv::norm(pixels.rowRange(0, 12), cv::NORM_INF), 0);
}

TEST(FitImage, KeepsGreyAndDepth) {
  const Fit fit = FitWithin({40, 40}, 21);
  const cv::Mat deep(40, 40, CV_16U, cv::Scalar(1234));
  const cv::Mat fitted =
      *DecodeImage(*FitImage(*EncodePng(deep), fit), {1, true});
  EXPECT_EQ(MeanDifference(fitted, deep({0, 0, 21, 21})), 0);
  const cv::Mat grey(40, 40, CV_8U, cv::Scalar(77));
  const std::string jpeg = *FitImage(*EncodeJpeg(grey), fit);
  EXPECT_EQ(ReadImageHeader(jpeg)->channels, 1);
  EXPECT_LE(MeanDifference(*DecodeImage(jpeg, {1}), grey({0, 0, 21, 21})), 1);
}

TEST(Draw, PutsBoxesWhereTheyLieInTheShrunkImage) {
  const TempFolder folder;
  const ImageSource image{
      folder.Write("a.png", *EncodePng(cv::Mat::zeros(200, 400, CV_8UC3)))};
  const std::vector<LabelledBox> boxes = {
      {{100, 50, 200, 150}, "", LabelledBox::kRed},
      {{1e30, NAN, 900, -5}, "größe", 31}};
  ASSERT_OK_AND_ASSIGN(const cv::Mat pixels, RenderBoxes(image, boxes, 200));
  cv::Mat red;
  cv::inRange(pixels, cv::Scalar(255, 64, 64), cv::Scalar(255, 64, 64), red);
  EXPECT_EQ(cv::boundingRect(red), cv::Rect(50, 25, 50, 50));
}

}  // namespace
}  // namespace ds
