#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "tests/prep/prep_testing.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class DatasetConvert : public DsprepTest {
 protected:
  // Image i shows one shape: a circle, a square or a triangle, by i % 3.
  void WriteKitti(std::string_view partition,
                  std::string_view more = "") const {
    Draw("data", {.count = 30, .max_shapes = 1});
    temp_.Write("spec.txt", fmt::format(R"(kitti_config {{
        root_directory_path: "data"
        image_dir_name: "images"
        label_dir_name: "labels"
        image_extension: ".jpg"
        {}
      }}
      image_directory_path: "data"
      {})",
                                        partition, more));
  }

  std::vector<std::string> Listing() const {
    std::vector<std::string> names;
    for (const auto& path : Glob(temp_ / "rec/*"))
      names.emplace_back(NameOf(path));
    return names;
  }

  // The numbers of the images in a fold, ascending.
  std::vector<int> Fold(int fold) const {
    std::vector<int> numbers;
    for (const Sample& sample : Open("rec/t").samples) {
      if (sample.record->fold != fold) continue;
      numbers.push_back(
          std::stoi(sample.name.substr(sample.name.find('_') + 1)));
    }
    std::ranges::sort(numbers);
    return numbers;
  }
};

constexpr std::string_view kRandom =
    R"(partition_mode: "random" num_partitions: 2 val_split: 22 num_shards: 2)";
constexpr std::string_view kSequence =
    R"(partition_mode: "sequence" num_partitions: 2 num_shards: 1
       kitti_sequence_to_frames_file: "sequences.json")";
constexpr std::string_view kCommand = "dataset_convert -d spec.txt -o rec/t";

TEST_F(DatasetConvert, WritesTaosNamesAndAStratifiedFold) {
  WriteKitti(kRandom);
  Succeed(
      "detectnet_v2 dataset_convert --dataset_export spec.txt "
      "--output=rec/t -r results -v --gpus 1");
  EXPECT_THAT(Listing(), ElementsAre("t-fold-000-of-002-shard-00000-of-00002",
                                     "t-fold-000-of-002-shard-00001-of-00002",
                                     "t-fold-001-of-002-shard-00000-of-00002",
                                     "t-fold-001-of-002-shard-00001-of-00002"));
  std::multiset<int> classes;
  for (const int number : Fold(0)) classes.insert(number % 3);
  EXPECT_THAT(classes, ElementsAre(0, 0, 1, 1, 2, 2));
  EXPECT_THAT(Open("rec/t").samples[0].name,
              testing::StartsWith("images/shapes_"));
  EXPECT_THAT(temp_.Read("results/status.json"),
              AllOf(HasSubstr(R"("status":"STARTED")"),
                    HasSubstr(R"("status":"SUCCESS")"),
                    HasSubstr(R"("num_objects":{"circle":10,)"),
                    HasSubstr(R"("kpi":{"num_images":30})")));

  EXPECT_THAT(Succeed("convert rec/t -o back --to voc"),
              AllOf(HasRow("train 24"), HasRow("val 6")));
}

TEST_F(DatasetConvert, LowerCasesClassesAndRecordsAFailure) {
  WriteKitti(kRandom);
  const std::string label = "data/labels/shapes_00000.txt";
  temp_.Write(label, "SQUARE 0 0 0 5 5 50 50 0 0 0 0 0 0 0\n");
  EXPECT_THAT(Succeed("kitti2rec -d spec.txt -o rec/t"), HasRow("square 11"));
  temp_.Write(label, "square 0 0\n");
  EXPECT_THAT(Fail(1, "dataset_convert -d spec.txt -o rec/t -r results"),
              HasSubstr("shapes_00000.txt:1"));
  EXPECT_THAT(temp_.Read("results/status.json"), HasSubstr("FAILURE"));
  EXPECT_EQ(Open("rec/t").samples.size(), 30);
}

TEST_F(DatasetConvert, ReplacesItsOwnShardsAndNoOthers) {
  WriteKitti(kRandom);
  Succeed(kCommand);
  Succeed("dataset_convert -d spec.txt -o rec/t2");
  WriteKitti(R"(partition_mode: "random" num_partitions: 2 val_split: 0
                num_shards: 1)");
  Succeed(kCommand);
  EXPECT_EQ(Listing().size(), 5);
  EXPECT_EQ(Fold(1).size(), 30);
  EXPECT_EQ(Open("rec/t2").samples.size(), 30);
  Fail(2, "dataset_convert -d spec.txt -o data/labels/t");
  Succeed("dataset_convert -d spec.txt -o data/t");
}

TEST_F(DatasetConvert, DealsSequencesOutLongestFirst) {
  WriteKitti(kSequence);
  temp_.Write("data/sequences.json", R"({
      "c": ["shapes_00000"],
      "b": ["shapes_00001", "shapes_00002", "shapes_00003"],
      "a": ["shapes_00004"]})");
  EXPECT_THAT(Succeed(kCommand), HasRow("left out: in no sequence 25 25"));
  EXPECT_THAT(Fold(0), ElementsAre(4));
  EXPECT_THAT(Fold(1), ElementsAre(0, 1, 2, 3));

  for (const auto& [json, cause] : std::map<std::string, std::string>{
           {"{\n\"a\": [,]}", "sequences.json:2:7"},
           {R"({"a": [1]})", "quoted names"},
           {R"({"a": )" + std::string(100'000, '['), "quoted names"},
           {R"({"a": ["shapes_00000", "gone"]})", "such as 'gone'"},
           {R"({"a": ["x"], "b": ["x"]})", "sequences 'a' and 'b'"},
       }) {
    temp_.Write("data/sequences.json", json);
    EXPECT_THAT(Fail(1, kCommand), HasSubstr(cause));
  }
}

TEST_F(DatasetConvert, ModifiesEveryFoldButTheValidationFold) {
  constexpr std::string_view kModifier = R"(sample_modifier_config {{
      source_to_target_class_mapping {{ key: "circle" value: "common" }}
      source_to_target_class_mapping {{ key: "square" value: "rare" }}
      source_to_target_class_mapping {{ key: "triangle" value: "dull" }}
      filter_samples_containing_only: "dull"
      dominant_target_classes: "common"
      minimum_target_class_imbalance {{ key: "rare" value: 1.0 }}
      minimum_target_class_imbalance {{ key: "dull" value: 1.0 }}
      num_duplicates: 2
      max_training_samples: {} }})";
  WriteKitti(kRandom, fmt::format(kModifier, 0));
  EXPECT_THAT(
      Succeed(kCommand, {"-f", "0"}),
      AllOf(HasRow("left out: filter_samples_containing_only 8 8"),
            HasRow("repeated 16 16"), HasRow("fold 0 6"), HasRow("fold 1 32")));
  EXPECT_EQ(Fold(1).size(), 32);
  WriteKitti(kRandom, fmt::format(kModifier, 10));
  Succeed(kCommand, {"-f", "0"});
  EXPECT_EQ(Fold(1).size(), 10);
  EXPECT_THAT(Fail(2, "dataset_convert -d spec.txt -o rec/t -f 2"),
              HasSubstr("2 folds"));
}

TEST_F(DatasetConvert, MakesAFoldOfEachCocoFile) {
  Draw("drawn", {.count = 10, .val_percent = 30});
  Succeed("convert drawn -o data --to coco --map", {"circle=Stop Sign"});
  temp_.Write("spec.txt", R"(coco_config {
      root_directory_path: "data"
      img_dir_names: ["val", "train"]
      annotation_files: ["annotations/instances_val.json",
                         "annotations/instances_train.json"]
      num_partitions: 2
      num_shards: [1, 2]
    }
    image_directory_path: "data")");
  Succeed(kCommand);
  EXPECT_THAT(Listing(), ElementsAre("t-fold-000-of-002-shard-00000-of-00001",
                                     "t-fold-001-of-002-shard-00000-of-00002",
                                     "t-fold-001-of-002-shard-00001-of-00002"));
  EXPECT_THAT(Fold(0), ElementsAre(7, 8, 9));
  EXPECT_THAT(Open("rec/t").classes,
              ElementsAre("stopsign", "square", "triangle"));
}

}  // namespace
}  // namespace ds
