#include "train/data/loader.h"

#include <filesystem>
#include <set>
#include <utility>

#include "examples/shapes/shapes.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "tests/train/gpu.h"
#include "train/compute/check.h"
#include "train/data/augment.h"
#include "train/data/loader_memory.h"
#include "train/data/pictures.h"
#include "train/data/sampler.h"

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

  // The host runs ahead, as in training: batches are copied aside on the
  // device, and only compared at the end.
  void ExpectTheHostsBatches(Device card) {
    constexpr int kSteps = 6;
    input_.experiment.augmentation = JitterAugmentation{
        .hue = 0.1, .saturation = 1.5, .mosaic_probability = 0.7};
    Loader loader(input_, {.device = card, .card_cache_bytes = 600'000});
    std::vector<Batch> kept;
    kept.reserve(kSteps);
    const auto copy_of = [&]<typename T>(const Buffer<T>& from, Buffer<T>& to) {
      StartCopy(card, Stream::kCompute, to.data(), from.data(),
                from.span().size_bytes());
    };
    const Batch room = BatchAt(0);
    for (int step = 0; step < kSteps; ++step) {
      kept.push_back({.values = {card, room.values.size()},
                      .targets = {card, room.targets.size()}});
    }
    for (Batch& copy : kept) {
      ASSERT_OK_AND_ASSIGN(const Batch* const batch, loader.Next());
      copy.precision = batch->precision;
      copy_of(batch->values, copy.values);
      copy_of(batch->targets, copy.targets);
    }
    for (int step = 0; step < kSteps; ++step) {
      const Batch want = BatchAt(step);
      const auto floats = [&](Device device, const Batch& batch) {
        return Download(device, Numbers{batch.values.data(), batch.precision},
                        want.values.size() / sizeof(float));
      };
      EXPECT_LT(RelativeError(floats(card, kept[step]), floats({}, want)),
                5e-3);
      const int last = want.whole_targets - 1;
      EXPECT_EQ(kept[step].targets.Download()[last].box,
                want.targets.Download()[last].box);
    }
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

TEST_F(Batches, AbsurdZoomsAndShiftsShowNoBox) {
  for (const float zoom : {1e-40f, 1e30f}) {
    input_.experiment.augmentation = AffineAugmentation{.zoom_min = zoom,
                                                        .zoom_max = zoom,
                                                        .translate_x = 1e30,
                                                        .translate_y = 1e30};
    const Batch batch = BatchAt(0);
    for (const BatchImage& image : batch.shown)
      EXPECT_THAT(image.targets, testing::IsEmpty()) << zoom;
  }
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
    int targets = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const Batch share = BatchAt(3, rank, ranks);
      EXPECT_EQ(share.whole_images, 4);
      EXPECT_EQ(share.whole_targets, whole.whole_targets);
      values.append_range(share.values.Download());
      for (const BatchImage& image : share.shown)
        targets += image.targets.size();
    }
    EXPECT_TRUE(values == whole.values.Download()) << ranks;
    EXPECT_EQ(targets, whole.whole_targets);
  }
}

TEST_F(Batches, OneUnreadableImageIsSkippedAndMoreAreNot) {
  input_.experiment.augmentation =
      JitterAugmentation{.mosaic_probability = 0.5};
  std::filesystem::resize_file(input_.training.samples[1].image.path, 100);
  std::set<int> samples;
  testing::internal::CaptureStderr();
  for (const int step : {0, 1}) {
    for (const BatchImage& image : BatchAt(step).shown)
      samples.insert(image.sample);
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("without " + input_.training.samples[1].name));
  EXPECT_THAT(samples, testing::ElementsAre(0, 2, 3, 4, 5, 6, 7));

  std::filesystem::resize_file(input_.training.samples[2].image.path, 100);
  Loader loader(input_, {});
  EXPECT_FALSE(loader.Next().ok() && loader.Next().ok());
}

TEST_F(Batches, AreTheSameWhereverTheImagesAreKept) {
  input_.experiment.augmentation = JitterAugmentation{.hue = 0.1,
                                                      .jitter = 0.3,
                                                      .mosaic_probability = 0.7,
                                                      .reshape_period = 1};
  const Device card = {.like_card = true};
  constexpr int64_t kThreeImages = 600'000;
  Loader streamed(input_, {.device = card});
  Loader mixed(input_, {.device = card,
                        .cache_bytes = kThreeImages,
                        .card_cache_bytes = kThreeImages});
  Loader resident(input_, {.device = card, .card_cache_bytes = 1 << 30});
  for (int step = 0; step < 5; ++step) {
    const auto values = streamed.Next().value()->values.Download();
    EXPECT_TRUE(mixed.Next().value()->values.Download() == values) << step;
    EXPECT_TRUE(resident.Next().value()->values.Download() == values) << step;
  }
}

TEST_F(Batches, AreTheSameThroughTheKernelsBody) {
  ExpectTheHostsBatches({.like_card = true});
}

TEST_F(Batches, AreTheSameOnCuda) {
  OPEN_CARD_OR_SKIP(card);
  for (const Precision precision : PrecisionsOf(card)) {
    card.precision = precision;
    for (const bool on_host : {false, true}) {
      card.on_host[std::to_underlying(Work::kRender)] = on_host;
      ExpectTheHostsBatches(card);
    }
  }
}

TEST_F(Batches, ADatasetThatFitsIsReadOnce) {
  Loader on_host(input_, {.cache_bytes = 1 << 30});
  Loader on_card(input_,
                 {.device = {.like_card = true}, .card_cache_bytes = 1 << 30});
  for (int step = 0; step < 6; ++step) {
    if (step == 2) std::filesystem::remove_all(folder_ / "shapes");
    ASSERT_OK(on_host.Next());
    ASSERT_OK(on_card.Next());
  }
}

TEST_F(Batches, KeepTheirAddressesAndEveryBoxOfACrowd) {
  input_.experiment.augmentation =
      JitterAugmentation{.mosaic_probability = 1, .reshape_period = 1};
  for (Sample& sample : input_.training.samples)
    sample.objects.assign(700, sample.objects.front());
  Loader loader(input_, {.device = {.like_card = true}});
  const Batch first = *loader.Next().value();
  ASSERT_OK_AND_ASSIGN(const Batch* const batch, loader.Next());
  EXPECT_EQ(batch->values.data(), first.values.data());
  EXPECT_EQ(batch->targets.data(), first.targets.data());
  EXPECT_EQ(batch->whole_targets, 4 * 4 * 700);
  const ImageTargets last = batch->images.Download().back();
  EXPECT_EQ(last.first + last.count, batch->whole_targets);
  EXPECT_EQ(batch->targets.Download().back().box,
            batch->shown.back().targets.back().box);
}

TEST_F(Batches, MosaicsShowWhatTheSameRankHasJustDecoded) {
  input_.experiment.augmentation = JitterAugmentation{.mosaic_probability = 1};
  input_.experiment.training.batch_size = 64;
  input_.training.samples.resize(5000, input_.training.samples.front());
  const int memory = MosaicMemory(input_.experiment);
  Sampler sampler(input_, 70);  // Near the end of the first epoch.
  std::vector<int> seen;
  for (int step = 0; step < 3 * memory; ++step) {
    const TileSamples samples = sampler.Next().places[5].samples;
    if (step >= memory) {
      EXPECT_THAT(std::vector(samples.begin() + 1, samples.end()),
                  testing::IsSubsetOf(seen.end() - memory, seen.end()));
    }
    seen.push_back(samples[0]);
  }
}

TEST_F(Batches, TheirMemoryGrowsNeitherWithTheDatasetNorWithItsPhotos) {
  input_.experiment.input.size = {608, 608};
  input_.experiment.augmentation = JitterAugmentation{.jitter = 0.3};
  Sample photo = input_.training.samples.front();
  photo.header = {.stored_size = {4352, 3264}, .byte_count = 4'000'000};
  const auto memory = [&](int photos) {
    input_.training.samples.assign(photos, photo);
    return LoaderMemoryOf(input_.experiment, input_.training, 2);
  };
  EXPECT_LT(memory(293).all_images + memory(293).WithoutCard(), 330e6);
  EXPECT_EQ(memory(10'000).WithoutCard(), memory(293).WithoutCard());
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

}  // namespace
}  // namespace ds
