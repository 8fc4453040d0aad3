#include "train/data/loader.h"

#include <filesystem>
#include <set>

#include "examples/shapes/shapes.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/data/augment.h"
#include "train/data/pictures.h"

namespace ds {
namespace {

class Batches : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(WriteShapes(folder_ / "shapes",
                          {.count = 8, .size = {300, 200}, .png = true}));
    ASSERT_OK_AND_ASSIGN(input_.training, OpenDataset(folder_ / "shapes"));
    input_.source_of.resize(8);
    input_.experiment = TinyExperiment();
    input_.experiment.input.size = {192, 160};
    input_.experiment.data.training.resize(1);
    input_.experiment.training.batch_size = 4;
  }

  Batch BatchAt(int64_t step, int rank = 0, int ranks = 1) const {
    Loader loader(input_, {.rank = rank, .ranks = ranks, .first_step = step});
    return *loader.Next().value();
  }

  // Every shape's pixel lies in a box, and every whole box is touched by one on
  // all sides, to within `slack` pixels.
  void ExpectBoxesFrameTheShapes(float slack) const {
    int boxes_seen = 0;
    for (int step = 0; step < 12; ++step) {
      for (const auto& [pixels, boxes] :
           PicturesOf(BatchAt(step), input_.experiment)) {
        std::vector<int> filled(boxes.size());
        for (int y = 0; y < pixels.rows; ++y) {
          for (int x = 0; x < pixels.cols; ++x) {
            if (!IsShapePixel(pixels.at<cv::Vec3b>(y, x))) continue;
            const Box near = {x - slack, y - slack, x + 1 + slack,
                              y + 1 + slack};
            int holders = 0;
            for (size_t i = 0; i < boxes.size(); ++i) {
              if (Intersection(boxes[i].box, near).Area() > 0)
                ++holders, ++filled[i];
            }
            const bool on_edge = x == 0 || y == 0 || x == pixels.cols - 1 ||
                                 y == pixels.rows - 1;
            ASSERT_TRUE(holders > 0 || on_edge)
                << "step " << step << " at " << x << "," << y;
          }
        }
        for (size_t i = 0; i < boxes.size(); ++i)
          boxes_seen += filled[i] > 0.3 * boxes[i].box.Area();
      }
    }
    EXPECT_GT(boxes_seen, 48);
  }

  TempFolder folder_;
  TrainingInput input_;
};

TEST_F(Batches, BoxesFollowMosaicJitterFlipsAndInputSize) {
  input_.experiment.augmentation = JitterAugmentation{.horizontal_flip = 0.5,
                                                      .vertical_flip = 0.5,
                                                      .jitter = 0.3,
                                                      .mosaic_probability = 0.5,
                                                      .reshape_period = 1};
  ExpectBoxesFrameTheShapes(1.5);
}

TEST_F(Batches, BoxesFollowZoomShiftAndRotation) {
  input_.experiment.augmentation =
      AffineAugmentation{.auto_resize = true,
                         .horizontal_flip = 0.5,
                         .zoom_min = 0.8,
                         .zoom_max = 1.5,
                         .translate_x = 9,
                         .translate_y = 9,
                         .rotate_radians = 0.3,
                         .rotate_probability = 0.5};
  ExpectBoxesFrameTheShapes(1.5);
}

TEST_F(Batches, DependOnlyOnTheSeedAndTheStep) {
  input_.experiment.augmentation =
      JitterAugmentation{.hue = 0.1, .jitter = 0.3, .mosaic_probability = 0.5};
  Loader loader(input_, {.cache_bytes = 1 << 30});
  for (int step = 0; step < 5; ++step) {
    ASSERT_OK_AND_ASSIGN(const Batch* const batch, loader.Next());
    EXPECT_TRUE(batch->values.Download() == BatchAt(step).values.Download())
        << step;
  }
  const Batch before = BatchAt(0);
  ++input_.experiment.seed;
  EXPECT_FALSE(before.values.Download() == BatchAt(0).values.Download());
}

TEST_F(Batches, AnEpochShowsEachImageOnceAcrossRanks) {
  for (const int first : {0, 2}) {
    std::set<int> samples;
    for (const int step : {first, first + 1}) {
      for (const int rank : {0, 1, 2}) {
        for (const BatchImage& image : BatchAt(step, rank, 3).shown)
          samples.insert(image.sample);
      }
    }
    EXPECT_EQ(samples.size(), 8);
  }
}

TEST_F(Batches, AreTheSameWhateverTheNumberOfRanks) {
  input_.experiment.augmentation =
      JitterAugmentation{.hue = 0.1, .jitter = 0.3, .mosaic_probability = 0.5};
  const Batch whole = BatchAt(3);
  for (const int ranks : {2, 3, 4}) {
    std::vector<std::byte> values;
    float target_share = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const Batch share = BatchAt(3, rank, ranks);
      EXPECT_EQ(share.whole_images, 4);
      EXPECT_EQ(share.whole_targets, whole.whole_targets);
      std::ranges::copy(share.values.Download(), std::back_inserter(values));
      for (const BatchImage& image : share.shown)
        target_share += image.target_share;
    }
    EXPECT_TRUE(values == whole.values.Download()) << ranks;
    EXPECT_NEAR(target_share, 1, 1e-6);
  }
}

TEST_F(Batches, OneUnreadableImageIsSkippedAndMoreAreNot) {
  for (const size_t lost : {1, 2}) {
    std::filesystem::resize_file(input_.training.samples[lost].image.path, 100);
    Loader loader(input_, {});
    EXPECT_EQ(loader.Next().ok() && loader.Next().ok(), lost == 1);
  }
}

TEST(InputSizes, SpanTaosRangeInMultiplesOf32) {
  Experiment experiment;
  experiment.input.size = {1248, 384};
  experiment.augmentation = JitterAugmentation{.reshape_period = 10};
  const std::vector<Size> sizes = InputSizes(experiment);
  EXPECT_EQ(sizes.size(), 12);
  EXPECT_EQ(sizes.front(), (Size{736, 224}));
  EXPECT_EQ(sizes.back().width, 1888);
  EXPECT_EQ(std::ranges::max(sizes, {}, &Size::height).height, 576);
}

Rgb Rendered(std::array<uint8_t, 8> pixel, const ColorChange& color,
             int bgr = 0) {
  Rgb out;
  RenderPixel<3>({pixel.data(), {1, 1}}, {}, color, {.gain = 255, .bgr = bgr},
                 0, 0, out.data());
  return out;
}

TEST(RenderPixel, ChangesHueSaturationAndValue) {
  const auto is = [](const Rgb& want) {
    return testing::Pointwise(testing::FloatNear(0.01), want);
  };
  EXPECT_THAT(Rendered({200, 120, 40}, {}), is({200, 120, 40}));
  EXPECT_THAT(Rendered({200, 120, 40}, {}, /*bgr=*/1), is({40, 120, 200}));
  EXPECT_THAT(Rendered({200, 120, 40}, {.hue_turns = -1 / 3.f}),
              is({120, 40, 200}));
  EXPECT_THAT(Rendered({200, 120, 40}, {.saturation = 0.5}),
              is({200, 160, 120}));
  EXPECT_THAT(Rendered({200, 120, 40}, {.value = 2}), is({255, 153, 51}));
}

TEST(RenderPixel, KeepsAll16BitsOfGrey) {
  const std::array<uint16_t, 4> pixels = {1000, 1003};
  float out = 0;
  RenderPixel<1>({reinterpret_cast<const uint8_t*>(pixels.data()), {2, 1}, 2},
                 {.x0 = 0.5}, {}, {.gain = 65535, .offset = {-1000}}, 0, 0,
                 &out);
  EXPECT_NEAR(out, 1.5, 1e-3);
}

}  // namespace
}  // namespace ds
