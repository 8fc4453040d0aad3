#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <functional>

#include "base/files.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "formats/image/image.h"
#include "formats/records/example.pb.h"
#include "formats/records/manifest.h"
#include "formats/records/manifest.pb.h"
#include "formats/records/reader.h"
#include "formats/records/tfrecord.h"
#include "formats/records/writer.h"
#include "tests/support/images.h"
#include "tests/support/tao_records.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr char kTrain[] = "rec/train-00000-of-00001.tfrecord";

std::vector<std::string> Faults(const Dataset& dataset) {
  std::vector<std::string> faults;
  faults.reserve(dataset.problems.size());
  for (const Problem& problem : dataset.problems) {
    faults.push_back(fmt::format("{} {}: {}", problem.rule,
                                 NameOf(LocationOf(problem.status).path),
                                 MessageOf(problem.status)));
  }
  return faults;
}

// All that records promise to keep of a sample's labels.
std::string LabelsOf(const Sample& sample) {
  std::string text = sample.split + " " + sample.name;
  for (const Object& object : sample.objects) {
    const Box box = sample.BoxOf(object);
    text += fmt::format(
        " [{} {} {} {} {} {} {} {} {} {} {} {}]", object.label, box.x_min,
        box.y_min, box.x_max, box.y_max, object.ignore, object.difficult,
        int{object.occlusion}, object.truncation, object.mask_area,
        object.score.value_or(-9), object.pose ? object.pose->back() : 0);
  }
  return text;
}

class Records : public testing::Test {
 protected:
  // Five training images, of which one has no objects, and two for validation.
  Records() {
    source_ = {.root = folder_ / "data", .classes = {"Zebra", "unused", "ånt"}};
    for (int i = 0; i < 7; ++i) {
      Sample& sample = source_.samples.emplace_back();
      sample.name = fmt::format("cam/a.{}.jpeg", i);
      sample.split = i < 5 ? kTrainSplit : kValSplit;
      sample.image.path =
          folder_.Write("data/" + sample.name, SmoothJpeg({32, 16}, 9, i));
      if (i == 1) continue;
      sample.objects = {
          {.label = 2, .written = {{1.25f, 2, 10.f + i, 12}}, .occlusion = 2},
          {.written = {{0.5, 0.5, 0.25, 0.5}, Convention::kRelativeCenter}}};
    }
    source_.samples[3].objects = {
        {.label = Object::kNoClass, .written = {{0, 0, 4, 4}}, .ignore = true},
        {.written = {{1, 1, 9, 9}},
         .ignore = true,
         .difficult = true,
         .truncation = 0.5,
         .mask_area = 40,
         .score = 0,
         .pose =
             std::make_shared<KittiPose>(KittiPose{1, 2, 3, 4, 5, 6, 7, 8})}};
    ProbeImages(source_);
  }

  absl::Status Write(const std::string& name, int shard_count = 1,
                     const RecordsOptions& options = {}) {
    const std::string path = folder_ / name;
    RETURN_IF_ERROR(MakeFolders(path));
    return WriteRecords(source_, PlanShards(source_, shard_count), path, path,
                        options);
  }

  Dataset Read(const std::string& name = "rec") {
    absl::StatusOr<Dataset> dataset = ReadRecords(ListShards(folder_ / name));
    EXPECT_OK(dataset);
    return std::move(dataset).value_or(Dataset());
  }

  void RemoveManifest() {
    ASSERT_TRUE(std::filesystem::remove(folder_ / "rec/.manifest"));
  }

  const TempFolder folder_;
  Dataset source_;
};

TEST_F(Records, GiveBackWhatWasWrittenWithOrWithoutManifestAndSources) {
  ASSERT_OK(Write("rec", 3));
  std::filesystem::remove_all(source_.root);
  const Dataset indexed = Read();
  RemoveManifest();
  const Dataset scanned = Read();
  for (const Dataset* dataset : {&indexed, &scanned}) {
    EXPECT_THAT(Faults(*dataset), IsEmpty());
    EXPECT_EQ(dataset->classes, source_.classes);
    ASSERT_EQ(dataset->samples.size(), 7);
    for (int i = 0; i < 7; ++i) {
      const Sample& sample = dataset->samples[i];
      EXPECT_EQ(LabelsOf(sample), LabelsOf(source_.samples[i]));
      EXPECT_EQ(sample.header, source_.samples[i].header);
      EXPECT_EQ(*ReadImageBytes(sample.image), SmoothJpeg({32, 16}, 9, i));
      EXPECT_EQ(ToString(*sample.record), ToString(*scanned.samples[i].record));
    }
    EXPECT_EQ(NameOf(dataset->samples[6].label_path),
              "val-00001-of-00002.tfrecord");
  }
}

TEST_F(Records, MoveBoxesWithThePixelsAndRememberTheSourceSize) {
  Sample& first = source_.samples[0];
  folder_.Write("data/" + first.name, WithOrientation(SmoothJpeg({16, 32}), 6));
  first.header.reset();
  ProbeImages(source_);
  const RecordsOptions options{.fit = [](Size size) {
    return FitTo(size, {64, 64}, FitMode::kLetterbox);
  }};
  ASSERT_OK(Write("rec", 1, options));
  source_ = Read();
  ASSERT_OK(Write("again"));
  for (const Dataset& dataset : {Read(), Read("again")}) {
    const Sample& sample = dataset.samples[0];
    EXPECT_EQ(sample.BoxOf(sample.objects[0]), (Box{2.5, 20, 20, 40}));
    EXPECT_EQ(sample.record->source_size, (Size{32, 16}));
    EXPECT_EQ(DecodeImage(*ReadImageBytes(sample.image))->size(),
              cv::Size(64, 64));
    EXPECT_EQ(dataset.samples[3].objects[1].mask_area, 160);
  }
}

TEST_F(Records, AreTheSameBytesOnAnyNumberOfThreads) {
  const int threads = ThreadCount();
  ASSERT_OK(Write("rec"));
  SetThreadCount(1);
  ASSERT_OK(Write("two"));
  SetThreadCount(threads);
  for (const std::string name :
       {"/.manifest", "/train-00000-of-00001.tfrecord"}) {
    EXPECT_EQ(folder_.Read("rec" + name), folder_.Read("two" + name));
  }
}

TEST_F(Records, TakeTaosNamesAndSpelling) {
  source_.classes = {"Car", "unused", "CAR"};
  ASSERT_OK(WriteRecords(
      source_, PlanTaoShards("set", {{0}, {3, 3, 4}}, 2, 2), folder_.path(),
      folder_.path(),
      {.manifest_name = ManifestName("set"), .lower_case_classes = true}));
  EXPECT_THAT(Glob(folder_ / "set*"), testing::SizeIs(4));
  const Dataset dataset = Read("set");
  EXPECT_THAT(dataset.classes, ElementsAre("car", "unused"));
  EXPECT_THAT(Faults(dataset),
              ElementsAre(HasSubstr(
                  "shard-empty set-fold-000-of-002-shard-00001-of-00002")));
  ASSERT_EQ(dataset.samples.size(), 4);
  EXPECT_EQ(dataset.samples[0].record->fold, 0);
  EXPECT_EQ(dataset.samples[2].record->fold, 1);
  EXPECT_EQ(dataset.samples[2].objects[0].label, Object::kNoClass);
  EXPECT_THAT(folder_.Read("set-fold-001-of-002-shard-00000-of-00002"),
              HasSubstr("dontcare"));
}

TEST_F(Records, ReadTaosShardsAndFindTheirImages) {
  folder_.Write("tao/x-fold-001-of-002-shard-00000-of-00001",
                TaoRecord("cam/a.0", {"van", "dontcare", "car"}) +
                    TaoRecord("cam/a", {}));
  Dataset dataset = Read("tao");
  EXPECT_THAT(dataset.classes, ElementsAre("car", "van"));
  LocateImages(source_.root + "/", "jpg", dataset);
  EXPECT_EQ(LabelsOf(dataset.samples[0]),
            " cam/a.0.jpeg [1 1 2 11 12 false false 1 0 0 -9 0]"
            " [-1 1 2 11 12 true false 1 0 0 -9 0]"
            " [0 1 2 11 12 false false 1 0 0 -9 0]");
  EXPECT_EQ(dataset.samples[0].image.path, source_.samples[0].image.path);
  EXPECT_THAT(Faults(dataset), ElementsAre(HasSubstr("record-image-missing")));
  EXPECT_EQ(dataset.problems[0].sample, 1);
}

TEST_F(Records, NoticeEveryFlippedByteAndKeepTheRecordsThatTheyCan) {
  ASSERT_OK(Write("rec"));
  const Dataset sound = Read();
  RemoveManifest();
  const std::string bytes = folder_.Read(kTrain);
  const int64_t start = sound.samples[2].record->offset;
  for (int64_t at = start; at < sound.samples[3].record->offset;
       at += at < start + 16 ? 1 : 37) {
    std::string flipped = bytes;
    flipped[at] ^= 0x40;
    folder_.Write(kTrain, flipped);
    const Dataset dataset = Read();
    ASSERT_THAT(
        Faults(dataset),
        ElementsAre(HasSubstr("record-corrupt train-00000-of-00001.tfrecord: " +
                              ToString(*sound.samples[2].record))));
    EXPECT_EQ(dataset.samples.size(), at < start + kRecordHeadBytes ? 4 : 6);
  }
}

TEST_F(Records, NoticeAFlippedPixelWhenTheImageIsRead) {
  ASSERT_OK(Write("rec"));
  const ImageSource image = Read().samples[1].image;
  std::string bytes = folder_.Read(kTrain);
  bytes[image.offset + image.length - 9] ^= 1;
  folder_.Write(kTrain, bytes);
  EXPECT_THAT(Describe(ReadImageBytes(image).status()),
              HasSubstr("is damaged"));
}

TEST_F(Records, NoticeEveryCutEvenBetweenRecords) {
  ASSERT_OK(Write("rec"));
  const int64_t boundary = Read().samples[2].record->offset;
  const std::string bytes = folder_.Read(kTrain);
  for (const bool has_manifest : {true, false}) {
    if (!has_manifest) RemoveManifest();
    for (const int64_t length : {int64_t{0}, int64_t{5}, boundary, boundary + 3,
                                 boundary + 100, std::ssize(bytes) - 1}) {
      folder_.Write(kTrain, bytes.substr(0, length));
      EXPECT_THAT(Faults(Read()), ElementsAre(HasSubstr("record-corrupt")));
    }
  }
}

TEST_F(Records, RefuseALengthBeforeAllocatingIt) {
  std::string head = RecordOfBytes(std::string(5'000'000, 0)).substr(0, 40);
  folder_.Write("rec/a.tfrecord", head);
  EXPECT_THAT(Faults(Read()),
              ElementsAre(HasSubstr("ends after 40 of its 5,000,016 bytes")));
}

TEST_F(Records, IgnoreTheManifestOfOtherShardsOfTheSameSize) {
  ASSERT_OK(Write("rec"));
  source_.samples[2].objects[0].written.values[1] = 3;
  ASSERT_OK(Write("new"));
  const std::string newer = folder_.Read("new/train-00000-of-00001.tfrecord");
  ASSERT_EQ(newer.size(), folder_.Read(kTrain).size());
  folder_.Write(kTrain, newer);
  EXPECT_EQ(LabelsOf(Read().samples[2]), LabelsOf(source_.samples[2]));
}

TEST_F(Records, DoWithoutADamagedManifest) {
  ASSERT_OK(Write("rec"));
  folder_.Write("rec/.manifest", folder_.Read("rec/.manifest").substr(0, 99));
  const Dataset dataset = Read();
  EXPECT_EQ(dataset.samples.size(), 7);
  ASSERT_THAT(Faults(dataset), ElementsAre(HasSubstr(".manifest")));
  EXPECT_TRUE(dataset.problems[0].understood);
}

TEST_F(Records, DoWithoutAManifestWhoseEntriesCannotBeTrue) {
  ASSERT_OK(Write("rec"));
  records::Manifest sound;
  ASSERT_OK(ReadManifest(folder_ / "rec/.manifest", sound));
  const std::function<void(records::Entry&)> changes[] = {
      [](records::Entry& it) { it.set_values(0, NAN); },
      [](records::Entry& it) { it.set_image_offset(-1); },
      [](records::Entry& it) { it.set_image_length(1'000'000'000'000); },
      [](records::Entry& it) { it.set_width(2'000'000'000); },
  };
  for (const auto& change : changes) {
    records::Manifest manifest = sound;
    records::Entry entry;
    ASSERT_TRUE(entry.ParseFromString(manifest.shards(0).entries(0)));
    change(entry);
    manifest.mutable_shards(0)->set_entries(0, entry.SerializeAsString());
    folder_.Write("rec/.manifest", RecordOf(manifest));
    const Sample sample = Read().samples.at(0);
    EXPECT_EQ(LabelsOf(sample), LabelsOf(source_.samples[0]));
    EXPECT_EQ(sample.header, source_.samples[0].header);
    EXPECT_OK(ReadImageBytes(sample.image));
  }
}

TEST_F(Records, RefuseMoreBoxesThanTheLimit) {
  folder_.Write("rec/a.tfrecord",
                TaoRecord("a", std::vector<std::string>(100'001, "car")));
  EXPECT_THAT(Faults(Read()),
              ElementsAre(HasSubstr("100,001 boxes, over the limit")));
}

// TensorFlow writes the features in any order.
TEST_F(Records, FindAnImageThatDoesNotEndItsRecord) {
  const std::string jpeg = SmoothJpeg({32, 16});
  records::Example first;
  records::NamedFeature& image = *first.mutable_features()->add_feature();
  image.set_key("frame/encoded");
  image.mutable_value()->mutable_bytes_list()->add_value(jpeg);
  const std::string rest = TaoRecord("a", {"car"});
  folder_.Write("rec/a.tfrecord",
                RecordOfBytes(first.SerializeAsString() +
                              rest.substr(kRecordHeadBytes,
                                          rest.size() - kRecordHeadBytes -
                                              kRecordTailBytes)));
  EXPECT_EQ(ReadImageBytes(Read().samples.at(0).image).value_or(""), jpeg);
}

TEST_F(Records, RefuseANewerVersionByName) {
  ASSERT_OK(Write("rec"));
  records::Manifest manifest;
  manifest.set_version(2);
  folder_.Write("rec/.manifest", RecordOf(manifest));
  folder_.Write("new/a.tfrecord", TaoRecord("a", {}, {{"shard/version", 2}}));
  for (const char* name : {"rec", "new"}) {
    EXPECT_THAT(Describe(ReadRecords(ListShards(folder_ / name)).status()),
                HasSubstr("format version 2"));
  }
}

// The stored files must never be written again: every release has to open them.
TEST_F(Records, OfVersion1StillOpen) {
  std::filesystem::copy(SourcePath("tests/formats/records/version1"),
                        folder_ / "rec");
  for (const bool has_manifest : {true, false}) {
    if (!has_manifest) RemoveManifest();
    const Dataset dataset = Read();
    EXPECT_THAT(Faults(dataset), IsEmpty());
    EXPECT_THAT(dataset.classes, ElementsAre("Car"));
    ASSERT_EQ(dataset.samples.size(), 2);
    EXPECT_EQ(LabelsOf(dataset.samples[0]),
              "train a.png [0 1.5 2 9 10 false false 2 0.5 0 -9 0.75]"
              " [-1 10 1 15 6 true false 0 0 0 -9 0]");
    EXPECT_EQ(DecodeImage(*ReadImageBytes(dataset.samples[1].image))
                  ->at<cv::Vec3b>(5, 5),
              cv::Vec3b(40, 40, 200));
  }
}

TEST_F(Records, ReportAFailedWriteAndLeaveNoManifest) {
  rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{3000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = Write("rec");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(Describe(status), HasSubstr("tfrecord: cannot write"));
  EXPECT_FALSE(IsFile(folder_ / "rec/.manifest"));
}

TEST_F(Records, NameTheFirstImageThatChangedUnderThem) {
  folder_.Write("data/cam/a.2.jpeg", "");
  folder_.Write("data/cam/a.3.jpeg", "");
  EXPECT_THAT(Describe(Write("rec")), HasSubstr("a.2.jpeg: the file is empty"));
}

}  // namespace
}  // namespace ds
