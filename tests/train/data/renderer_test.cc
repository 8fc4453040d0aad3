#include "train/data/renderer.h"

#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include <utility>

#include "base/output_file.h"
#include "base/random.h"
#include "formats/image/image.h"
#include "formats/image/planes.h"
#include "tests/support/testing.h"
#include "tests/train/gpu.h"

namespace ds {
namespace {

using testing::FloatNear;
using testing::Pointwise;

constexpr Device kStandIn = {.like_card = true};

std::vector<float> Rendered(Device device, const InputConfig& input,
                            const std::vector<Scene>& scenes,
                            Precision precision = Precision::kFloat32) {
  const size_t count = scenes.size() * input.size.Area() * input.channels;
  const Buffer<float> memory(device, std::vector<float>(count, NAN));
  const Numbers values = {memory.data(), precision};
  EXPECT_OK(Renderer(device, input).Render(scenes, input.size, values));
  return Download(device, values, count);
}

double LargestDifference(const std::vector<float>& a,
                         const std::vector<float>& b) {
  EXPECT_TRUE(cv::checkRange(a) && cv::checkRange(b));
  return cv::norm(a, b, cv::NORM_INF);
}

// Of a single pixel, by the kernel's body.
std::vector<float> Changed(const Rgb& rgb, const ColorChange& color,
                           bool bgr = false) {
  ImagePlanes planes;
  for (const float value : rgb)
    planes.samples.emplace_back(1, 1, CV_8U, cv::Scalar(value));
  return Rendered(kStandIn, {.size = {1, 1}, .bgr = bgr},
                  {{{{.area = {0, 0, 1, 1}, .color = color},
                     {1, 1},
                     std::make_shared<Pixels>(planes)}}});
}

TEST(RenderPixel, ChangesHueSaturationAndValue) {
  const auto is = [](const Rgb& want) {
    return Pointwise(FloatNear(0.01), want);
  };
  const Rgb orange = {200, 120, 40};
  EXPECT_THAT(Changed(orange, {}), is(orange));
  EXPECT_THAT(Changed(orange, {}, /*bgr=*/true), is({40, 120, 200}));
  EXPECT_THAT(Changed(orange, {.hue_turns = -1 / 3.f}), is({120, 40, 200}));
  EXPECT_THAT(Changed(orange, {.saturation = 0.5}), is({200, 160, 120}));
  EXPECT_THAT(Changed(orange, {.saturation = 2}), is({200, 100, 0}));
  EXPECT_THAT(Changed(orange, {.value = 2}), is({255, 153, 51}));
  EXPECT_THAT(Changed({}, {.hue_turns = 0.2, .saturation = 2}), is({}));
}

TEST(HsvChange, AgreesWithOpenCvForAnyTurn) {
  Random random({1});
  for (int i = 0; i < 2000; ++i) {
    const auto draw = [&](double low, double high) -> float {
      return random.Uniform(low, high);
    };
    const Rgb color = {draw(0, 1), draw(0, 1), draw(0, 1)};
    const ColorChange change = {draw(-1, 1), draw(0, 2), draw(0, 2)};
    cv::Mat3f pixel(1, 1, {color[0], color[1], color[2]});
    cv::cvtColor(pixel, pixel, cv::COLOR_RGB2HSV);
    const cv::Vec3f hsv = pixel(0);
    pixel(0) = {std::fmod(hsv[0] + 360 * (change.hue_turns + 1), 360.f),
                std::min(1.f, hsv[1] * change.saturation),
                std::min(1.f, hsv[2] * change.value)};
    cv::cvtColor(pixel, pixel, cv::COLOR_HSV2RGB);
    ASSERT_THAT(HsvChange(change)(color),
                Pointwise(FloatNear(1e-4), pixel(0).val));
  }
}

TEST(Renderer, KeepsAll16BitsOfGrey) {
  const auto pixels = std::make_shared<Pixels>(
      ImagePlanes{{cv::Mat(cv::Mat1w({1, 2}, {1000, 1003}))}});
  const InputConfig input = {
      .size = {1, 1}, .channels = 1, .bit_depth = 16, .mean = {1000}};
  const Scene scene = {
      {{.area = {0, 0, 1, 1}, .to_input = Shifting(-0.5, 0)}, {2, 1}, pixels}};
  for (const Device device : {Device(), kStandIn})
    EXPECT_NEAR(Rendered(device, input, {scene})[0], 1.5, 1e-3);
}

// Any kind of image, anywhere, at scales from a tenth to five, some turned.
Cutout RandomCutout(const Box& area, Random& random) {
  const Size size = {1 + static_cast<int>(random.Below(150)),
                     1 + static_cast<int>(random.Below(100))};
  const int kind = random.Below(4);
  ImagePlanes planes = {.ycbcr = kind == 0};
  for (int p = 0; p < (kind < 2 ? 3 : 1); ++p) {
    const int step = planes.ycbcr && p > 0 ? 2 : 1;
    cv::Mat& plane = planes.samples.emplace_back(
        (size.height + step - 1) / step, (size.width + step - 1) / step,
        kind == 3 ? CV_16U : CV_8U);
    cv::RNG(random.Bits())
        .fill(plane, cv::RNG::UNIFORM, 0, kind == 3 ? 65536 : 256);
  }
  const auto scale = [&] {
    return std::pow(50, random.Uniform()) / (random.Chance(0.5) ? 10 : -10);
  };
  const Affine map = Shifting(random.Uniform(area.x_min, area.x_max),
                              random.Uniform(area.y_min, area.y_max)) *
                     Rotating(random.Chance(0.3) ? random.Uniform(-3, 3) : 0) *
                     Scaling(scale(), scale()) *
                     Shifting(size.width / -2.f, size.height / -2.f);
  ColorChange color;
  if (random.Chance(0.5))
    color = {.hue_turns = 0.2, .saturation = 1.4, .value = 0.7};
  if (random.Chance(0.3)) color.matrix[1] = {0.3, 0.9, -0.1};
  return {{0, area, map, color}, size, std::make_shared<Pixels>(planes)};
}

std::vector<Scene> RandomScenes(Random& random) {
  std::vector<Scene> scenes = {{}, {RandomCutout({0, 0, 70, 45}, random)}};
  for (int i = 0; i < 3; ++i) {
    const float x = 1 + random.Below(69);
    const float y = 1 + random.Below(44);
    Scene& scene = scenes.emplace_back();
    for (const Box& area : {Box{0, 0, x, y}, Box{x, 0, 70, y}, Box{0, y, x, 45},
                            Box{x, y, 70, 45}})
      scene.push_back(RandomCutout(area, random));
  }
  return scenes;
}

void ExpectTheBodysResult(Device device) {
  Random random({1});
  for (int i = 0; i < 30; ++i) {
    const InputConfig input = {.size = {70, 45},
                               .channels = i % 5 == 0 ? 1 : 3,
                               .bgr = i % 2 == 0,
                               .mean = {100, 110, 120}};
    const Precision precision = std::array{
        Precision::kFloat32, Precision::kBFloat16, Precision::kFloat16}[i % 3];
    const std::vector<Scene> scenes = RandomScenes(random);
    ASSERT_LE(LargestDifference(Rendered(device, input, scenes, precision),
                                Rendered(kStandIn, input, scenes)),
              precision == Precision::kFloat32 ? 0.1 : 0.6)
        << i;
  }
}

TEST(Renderer, RowsAgreeWithTheKernelsBody) { ExpectTheBodysResult({}); }

TEST(Renderer, AMapThatCannotBeInvertedShowsBlack) {
  Random random({3});
  Cutout cutout = RandomCutout({0, 0, 8, 4}, random);
  for (const float zoom : {0.f, 1e-30f, INFINITY, NAN}) {
    cutout.tile.to_input = Scaling(zoom, zoom);
    const std::vector<Scene> scenes(1, Scene(1, cutout));
    for (const Device device : {Device(), kStandIn}) {
      EXPECT_THAT(Rendered(device, {.size = {8, 4}}, scenes), testing::Each(0))
          << zoom;
    }
  }
}

TEST(Renderer, CanBeMovedToTheHost) {
  Device device = kStandIn;
  device.on_host[std::to_underlying(Work::kRender)] = true;
  EXPECT_FALSE(RendersOnDevice(device));
  ExpectTheBodysResult(device);
}

TEST(Renderer, OnCudaAgreesWithTheKernelsBody) {
  OPEN_CARD_OR_SKIP(card);
  ExpectTheBodysResult(card);
  card.on_host[std::to_underlying(Work::kRender)] = true;
  ExpectTheBodysResult(card);
}

TEST(Renderer, ReadsAnImageAtItsHomeOnceItHasMovedThere) {
  Random random({2});
  const InputConfig input = {.size = {70, 45}};
  const std::vector<Scene> scenes = RandomScenes(random);
  const std::vector<float> before = Rendered(kStandIn, input, scenes);
  Pixels& pixels = *scenes[1][0].pixels;
  const Buffer<uint8_t> home(kStandIn, pixels.byte_count());
  pixels.SetHome(home.data());
  EXPECT_TRUE(Rendered(kStandIn, input, scenes) == before);
  EXPECT_FALSE(pixels.is_on_host());
  EXPECT_TRUE(Rendered(kStandIn, input, scenes) == before);
}

TEST(Pixels, SharesAPlaneOnlyIfItHasNoGapsAndRoomBehindIt) {
  cv::Mat whole(5, 16, CV_8U);
  cv::RNG(1).fill(whole, cv::RNG::UNIFORM, 0, 256);
  const auto is_shared = [](const cv::Mat& plane) {
    const Pixels pixels(ImagePlanes{{plane}});
    const uint8_t* const bytes = pixels.ViewOnHost().planes[0].bytes;
    EXPECT_EQ(bytes[plane.total() - 1],
              plane.at<uint8_t>(plane.rows - 1, plane.cols - 1));
    return bytes == plane.data;
  };
  EXPECT_TRUE(is_shared(whole.rowRange(0, 4)));
  EXPECT_FALSE(is_shared(whole));
  EXPECT_FALSE(is_shared(whole(cv::Rect(0, 0, 15, 3))));
}

TEST(LoadFitted, ShowsWhatDecodingAndResizingDo) {
  const TempFolder folder;
  cv::Mat photo(9, 12, CV_8UC3);
  cv::RNG(1).fill(photo, cv::RNG::UNIFORM, 30, 220);
  photo = ResizeImage(photo, {201, 151});
  for (const std::string& file : {*EncodeJpeg(photo), *EncodePng(photo)}) {
    ASSERT_OK(WriteFile(folder / "photo", file));
    const Sample sample = {.image = {folder / "photo"},
                           .header = *ReadImageHeader(file)};
    for (const Size size : {Size{201, 180}, Size{128, 128}}) {
      const InputConfig input = {.size = size};
      const Fit fit = FitTo(*sample.size(), size, input.fit);
      cv::Mat want = cv::Mat::zeros(size.height, size.width, CV_32FC3);
      ResizeImage(*DecodeImage(file), fit.content)
          .convertTo(
              want({fit.x, fit.y, fit.content.width, fit.content.height}),
              CV_32F);
      ASSERT_OK_AND_ASSIGN(const Scene scene, LoadFitted(sample, input));
      EXPECT_LT(
          LargestDifference(Rendered({}, input, {scene}), want.reshape(1, 1)),
          0.01)
          << ToString(size);
    }
  }
}

}  // namespace
}  // namespace ds
