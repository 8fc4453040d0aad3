#include <filesystem>

#include "base/files.h"
#include "base/output_file.h"
#include "examples/shapes/shapes.h"
#include "formats/open_dataset.h"
#include "formats/records/tfrecord.h"
#include "formats/records/writer.h"
#include "tests/support/tao_records.h"
#include "tests/validate/lint_testing.h"

namespace ds {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr char kShard[] = "rec/train-00001-of-00002.tfrecord";
constexpr char kLabels[] = "data/train/labels/shapes_00001.txt";

class RecordRules : public testing::Test {
 protected:
  void Convert(int shard_count = 2) {
    ASSERT_OK(WriteShapes(folder_ / "data", {.count = 20, .val_percent = 30}));
    ASSERT_OK_AND_ASSIGN(const Dataset dataset, OpenDataset(folder_ / "data"));
    ASSERT_OK(MakeFolders(folder_ / "rec"));
    ASSERT_OK(WriteRecords(dataset, PlanShards(dataset, shard_count),
                           folder_ / "rec", folder_ / "rec",
                           {.command = "dsprep again"}));
  }

  std::string Found(std::string_view rule, const std::string& path = "rec",
                    bool deep = false) {
    std::string text;
    const Linted linted = Lint(folder_ / path, {.deep = deep});
    for (const Finding& finding : linted.Of(rule)) {
      text += fmt::format("{}: {}; {}", ToString(finding.severity),
                          finding.message, finding.HintText());
    }
    return text;
  }

  void WriteTaoSpec(std::string_view pattern) {
    folder_.Write("images/a.jpg", TestJpeg({32, 16}, 1));
    folder_.Write("rec/x-fold-000-of-002-shard-00000-of-00001",
                  TaoRecord("images/a", {"cat"}));
    folder_.Write("spec.txt", fmt::format(R"(
yolov4_config {{ arch: "cspdarknet_tiny" }}
dataset_config {{
  data_sources {{ tfrecords_path: "{}" image_directory_path: "." }}
  image_extension: "jpg"
  target_class_mapping {{ key: "cat" value: "cat" }}
}})",
                                          pattern));
  }

  const TempFolder folder_;
};

TEST_F(RecordRules, FreshRecordsAreClean) {
  Convert();
  const Linted linted = Lint(folder_ / "rec", {.deep = true});
  EXPECT_THAT(linted.Rules(Severity::kError), IsEmpty()) << linted.Text();
}

TEST_F(RecordRules, FlippedPixelsTakeADeepRunAndACutDoesNot) {
  Convert();
  std::string bytes = folder_.Read(kShard);
  bytes[1500] ^= 1;
  folder_.Write(kShard, bytes);
  EXPECT_EQ(Found("record-corrupt"), "");
  EXPECT_THAT(Found("record-corrupt", "rec", true),
              HasSubstr("record 0 at byte 0: its content does not match"));
  Convert();
  fs::resize_file(folder_ / kShard, bytes.size() - 10);
  EXPECT_THAT(Found("record-corrupt"), HasSubstr("the file ends after"));
}

TEST_F(RecordRules, AShardIsMissingOnlyIfItIsNotOnTheDisk) {
  Convert();
  EXPECT_EQ(Found("shard-missing", kShard), "");
  fs::remove(folder_ / kShard);
  EXPECT_THAT(Found("shard-missing"), HasSubstr("lacks 1 of its 2 shards"));
}

TEST_F(RecordRules, TheOlderOfTwoRunsIsHidden) {
  Convert(2);
  for (const std::string& shard : Glob(folder_ / "rec/*")) {
    fs::last_write_time(shard,
                        fs::last_write_time(shard) - std::chrono::hours(1));
  }
  Convert(3);
  EXPECT_THAT(Found("records-mixed-runs"), HasSubstr("train-*-of-00003"));
  EXPECT_THAT(FixTwice(folder_ / "rec", Fixes::kAll).Rules(Severity::kError),
              IsEmpty());
  EXPECT_EQ(Glob(folder_ / "rec/*").size(), 6);
}

TEST_F(RecordRules, AFrameMayRepeatOnlyWithinItsFold) {
  const std::string frame = TaoRecord("a", {"cat"});
  folder_.Write("rec/x-fold-000-of-002", TaoRecord("b", {"cat"}));
  folder_.Write("rec/x-fold-001-of-002", frame + frame);
  EXPECT_EQ(Found("records-mixed-runs"), "");
  folder_.Write("rec/x-fold-000-of-002", frame);
  EXPECT_THAT(Found("records-mixed-runs"), HasSubstr("also in fold 0"));
}

TEST_F(RecordRules, StaleMeansOtherContentNotAnotherTime) {
  Convert();
  std::string labels = folder_.Read(kLabels);
  const auto rewrite = [&] {
    fs::last_write_time(folder_.Write(kLabels, labels), fs::file_time_type());
  };
  rewrite();
  folder_.Write("data/train/labels/notes.txt", "not a label");
  EXPECT_EQ(Found("records-stale"), "");
  labels[0] ^= ' ';
  rewrite();
  EXPECT_THAT(Found("records-stale"),
              HasSubstr("error: 1 source file has changed since these records "
                        "were made; convert again: dsprep again"));
  // The two are found together wherever they go.
  fs::create_directory(folder_ / "moved");
  for (const std::string name : {"data", "rec"}) {
    fs::rename(folder_ / name, folder_ / ("moved/" + name));
  }
  EXPECT_THAT(Found("records-stale", "moved/rec"), HasSubstr("error"));
}

TEST_F(RecordRules, StaleNoticesFilesThatComeAndGoButNotAbsentSources) {
  Convert();
  folder_.Write("data/train/images/new.jpg", TestJpeg({32, 16}, 1));
  EXPECT_THAT(Found("records-stale"), HasSubstr("has gained 1 file"));
  fs::remove(folder_ / kLabels);
  EXPECT_THAT(Found("records-stale"), HasSubstr("error: 1 source file"));
  fs::remove_all(folder_ / "data/train");
  EXPECT_EQ(Found("records-stale"), "");
}

TEST_F(RecordRules, OtherDialectsAreNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {TaoRecord("a", {}, {{"target/object_class_id", 1}}), "RetinaNet"},
      {TaoRecord("a", {}, {{"image/encoded", 1}}), "Object Detection API"},
      {TaoRecord("a", {"cat", "cat"}, {{"target/ignore", 0}}),
       "`target/ignore` has 1 value for 2 class names"},
      {RecordOfBytes("text"), "not a tf.train.Example"},
  };
  for (const auto& [record, expected] : cases) {
    folder_.Write("rec/a.tfrecord", record);
    EXPECT_THAT(Found("record-schema"), HasSubstr(expected));
  }
  folder_.Write("rec/a.tfrecord", TaoRecord("a", {"cat"}, {{"extra/key", 1}}));
  EXPECT_EQ(Found("record-schema"), "");
}

TEST_F(RecordRules, APatternWithoutItsStarGetsOne) {
  WriteTaoSpec("rec/x");
  EXPECT_THAT(Found("records-no-match", "spec.txt"), HasSubstr("without a *"));
  EXPECT_THAT(FixTwice(folder_ / "spec.txt").Rules(),
              Not(Contains(HasSubstr("record"))));
}

TEST_F(RecordRules, APatternThatCatchesTaosWarningsIsNarrowed) {
  WriteTaoSpec("rec/x*");
  EXPECT_EQ(Found("records-foreign-file", "spec.txt"), "");
  folder_.Write("rec/x_warning.json", R"({"labels/a.txt_0": [1, 1, 1, 1]})");
  EXPECT_THAT(Found("records-foreign-file", "spec.txt"), HasSubstr("error"));
  EXPECT_THAT(FixTwice(folder_ / "spec.txt").Rules(),
              Not(Contains(HasSubstr("record"))));
}

TEST_F(RecordRules, TaosRecordsNeedTheirImagesAndNoEmptyShard) {
  WriteTaoSpec("rec/x*");
  EXPECT_EQ(Found("record-image-missing", "spec.txt"), "");
  EXPECT_EQ(Found("shard-empty", "spec.txt"), "");
  folder_.Write("rec/x-fold-001-of-002-shard-00000-of-00001", "");
  fs::rename(folder_ / "images/a.jpg", folder_ / "images/b.jpg");
  EXPECT_THAT(Found("record-image-missing", "spec.txt"),
              HasSubstr("images/a.jpg"));
  EXPECT_THAT(Found("shard-empty", "spec.txt"), HasSubstr("warning"));
}

}  // namespace
}  // namespace ds
