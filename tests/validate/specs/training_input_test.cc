#include "validate/training_input.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "examples/shapes/shapes.h"
#include "tests/support/sample_specs.h"
#include "tests/validate/specs/project.h"

namespace ds {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Texts = std::vector<std::string>;

std::set<std::string> Stems(const Dataset& dataset) {
  std::set<std::string> stems;
  for (const Sample& sample : dataset.samples)
    stems.emplace(StemOf(sample.name));
  return stems;
}

int64_t CountObjects(const Dataset& dataset, bool (*counts)(const Object&)) {
  int64_t count = 0;
  for (const Sample& sample : dataset.samples)
    count += std::ranges::count_if(sample.objects, counts);
  return count;
}

class TrainingInputTest : public testing::Test, protected SpecProject {
 protected:
  template <typename Result = TrainingInput>
  absl::StatusOr<Result> Load(
      const std::string& text, const Texts& overrides = {},
      absl::StatusOr<Result> (*load)(const SpecRequest&) = LoadTrainingInput) {
    testing::internal::CaptureStderr();
    auto result = load({folder.Write("spec.txt", text), overrides, mounts_});
    said_ = testing::internal::GetCapturedStderr();
    return result;
  }

  Texts mounts_;
  std::string said_;
};

TEST_F(TrainingInputTest, GoesOnWhereTaoWouldCropAndSaysSo) {
  WriteKitti();
  WriteTaoRecords();
  EXPECT_OK(Load(Replaced(DetectNetSpecText(), "width: 128", "width: 96")));
  EXPECT_THAT(said_, HasSubstr("dstrain scales them to fit, but in TAO "
                               "cropping loses"));
}

TEST_F(TrainingInputTest, ValidatesOnTheTrainingImagesAndSaysSo) {
  WriteKitti();
  ASSERT_OK_AND_ASSIGN(
      const TrainingInput input,
      Load(YoloSpecText(), {"dataset_config.validation_data_sources={"
                            "image_directory_path: 'data/images' "
                            "label_directory_path: 'data/labels'}"}));
  EXPECT_EQ(Stems(input.training), Stems(input.validation));
  EXPECT_THAT(said_, HasSubstr("30 of 30 images in val are in train too; left "
                               "as it is (split-overlap)"));
}

TEST_F(TrainingInputTest, StopsAtAMistypedKeyThoughItsTargetHasOtherBoxes) {
  WriteKitti();
  EXPECT_FALSE(Load(Replaced(YoloSpecText(), R"("square" value: "square")",
                             R"("squares" value: "circle")"))
                   .ok());
  EXPECT_THAT(said_, HasSubstr("did you mean \"square\"?"));
}

TEST_F(TrainingInputTest, HoldsImagesOutOfKittiFoldersAndSaysSo) {
  WriteKitti();
  ASSERT_OK_AND_ASSIGN(
      const TrainingInput input,
      Load(YoloSpecText(), {"training_config.use_multiprocessing=true"}));
  EXPECT_THAT(said_, HasSubstr("holding out 3 of 30 images"));
  EXPECT_THAT(said_, HasSubstr("without effect here: use_multiprocessing"));
  EXPECT_EQ(input.training.samples.size(), 27);
  EXPECT_THAT(input.source_of, testing::AllOf(testing::SizeIs(27), Each(0)));
  EXPECT_THAT(input.validation.classes,
              ElementsAre("circle", "square", "triangle"));
  EXPECT_EQ(input.experiment.data.training.at(0).image_folder,
            folder / "data/images");

  const TempFolder elsewhere;
  ASSERT_OK_AND_ASSIGN(
      const TrainingInput again,
      LoadTrainingInput({elsewhere.Write("spec.txt", input.resolved_spec)}));
  EXPECT_EQ(again.resolved_spec, input.resolved_spec);
  EXPECT_EQ(Stems(again.validation), Stems(input.validation));

  ASSERT_OK_AND_ASSIGN(
      const TrainingInput scored,
      Load(YoloSpecText(), {"training_config.pretrain_model_path=gone.tlt"},
           LoadEvaluationInput));
  EXPECT_THAT(scored.training.samples, IsEmpty());
  EXPECT_EQ(Stems(scored.validation), Stems(input.validation));
}

TEST_F(TrainingInputTest, NeverTrainsOnValOrTestShards) {
  WriteKitti();
  WriteOwnRecords();
  const std::string training =
      "dataset_config.data_sources={tfrecords_path: 'rec/*'}";
  const std::string validation =
      "dataset_config.validation_data_sources.tfrecords_path=";
  for (const Texts& overrides :
       {Texts{training}, Texts{training, validation + "rec/val-*"},
        Texts{training, validation + "rec/*"}}) {
    ASSERT_OK_AND_ASSIGN(const TrainingInput input,
                         Load(YoloSpecText(), overrides));
    EXPECT_EQ(input.training.samples.size(), 23);
    EXPECT_EQ(input.validation.samples.size(), 6);
    EXPECT_THAT(said_, Not(HasSubstr("holding out")));
  }
  ASSERT_OK_AND_ASSIGN(const TrainingInput by_fold, Load(DetectNetSpecText()));
  EXPECT_EQ(by_fold.validation.samples.size(), 6);

  EXPECT_FALSE(
      Load(YoloSpecText(),
           {"dataset_config.data_sources={tfrecords_path: 'rec/val-*'}"})
          .ok());
  EXPECT_THAT(said_, HasSubstr("never trained on"));
}

TEST_F(TrainingInputTest, GoesOnWhereOneReadingFits) {
  WriteKitti("data", "jpeg");
  WriteTaoRecords();
  std::string text = Replaced(DetectNetSpecText(), "\"data\"", "“data/images”");
  text = Replaced(text, "key: \"circle\" value", "key: \"Circle\" value");
  ASSERT_OK_AND_ASSIGN(const TrainingInput input,
                       Load(Replaced(text, "rec/*", "rec/kitti")));
  for (const char* rule :
       {"path-doubled", "image-extension-excludes", "mapping-case",
        "records-no-match", "spec-typographic-characters"}) {
    EXPECT_THAT(said_, HasSubstr(rule));
  }
  EXPECT_EQ(input.training.samples.size(), 24);
  EXPECT_EQ(input.validation.samples.at(0).image.path,
            folder / "data/images/shapes_00000.jpeg");
  EXPECT_GT(
      CountObjects(input.training,
                   [](const Object& object) { return object.label == 0; }),
      0);
  EXPECT_EQ(input.experiment.data.training.at(0).image_folder, folder / "data");
}

TEST_F(TrainingInputTest, StopsWithAllFaultsAtOnce) {
  WriteKitti();
  const auto input =
      Load(Replaced(YoloSpecText(), "key: \"square\"", "key: \"sqare\""),
           {"training_config.enable_qat=true",
            "augmentation_config.output_width=100"});
  EXPECT_EQ(ExitCodeOf(input.status()), 1);
  for (const char* cause :
       {"did you mean \"square\"?", "enable_qat", "not a multiple of 32"}) {
    EXPECT_THAT(said_, HasSubstr(cause));
  }
}

TEST_F(TrainingInputTest, StopsAtIdsThatHaveNoName) {
  ASSERT_OK(WriteShapes(folder / "data", {.format = Format::kYolo}));
  folder.Write("data/labels/shapes_00000.txt",
               "-1 .3 .3 .2 .2\n90000 .7 .7 .2 .2\n0 3e38 .5 3e38 .2\n");
  EXPECT_EQ(ExitCodeOf(Load(DsnetSpecText()).status()), 1);
  EXPECT_THAT(said_, HasSubstr("the class id 90000 has no name"));
}

TEST_F(TrainingInputTest, MapsClassesAndKeepsIgnoreRegions) {
  data.classes = {"Circle", "square", "triangle"};
  WriteKitti();
  const std::string label = "data/labels/shapes_00007.txt";
  folder.Write(
      label,
      folder.Read(label) +
          "DontCare -1 -1 -10 1 1 20 20 -1 -1 -1 -1000 -1000 -1000 -10\n");
  ASSERT_OK_AND_ASSIGN(
      TrainingInput input,
      Load(YoloSpecText(),
           {"dataset_config.target_class_mapping[square]=circle",
            "dataset_config.target_class_mapping[triangle]="}));
  EXPECT_THAT(said_, HasSubstr("no key matches \"triangle\""));
  EXPECT_THAT(input.training.classes, ElementsAre("circle"));
  Dataset& all = input.training;
  all.samples.append_range(input.validation.samples);
  EXPECT_EQ(
      CountObjects(all, [](const Object& object) { return object.label == 0; }),
      CountObjects(data,
                   [](const Object& object) { return object.label < 2; }));
  EXPECT_EQ(
      CountObjects(all, [](const Object& object) { return object.ignore; }), 1);
}

TEST_F(TrainingInputTest, OnlyYoloTakesOccludedObjectsForDifficult) {
  for (Sample& sample : data.samples) {
    if (sample.objects.size() > 1) sample.objects[0].occlusion = 2;
  }
  WriteKitti();
  WriteTaoRecords();
  const auto occluded = [](const Object& object) {
    return object.occlusion > 0;
  };
  const auto difficult = [](const Object& object) { return object.difficult; };
  const std::string records =
      "dataset_config.data_sources={tfrecords_path: 'rec/*' "
      "image_directory_path: 'data'}";
  ASSERT_OK_AND_ASSIGN(const TrainingInput yolo,
                       Load(YoloSpecText(), {records}));
  EXPECT_EQ(yolo.validation.samples.size(), 6);
  EXPECT_EQ(CountObjects(yolo.training, occluded), 0);
  EXPECT_GT(CountObjects(yolo.validation, difficult), 0);
  ASSERT_OK_AND_ASSIGN(
      const TrainingInput included,
      Load(YoloSpecText(),
           {records, "dataset_config.include_difficult_in_training=true"}));
  EXPECT_GT(CountObjects(included.training, occluded), 0);
  EXPECT_EQ(CountObjects(included.training, difficult), 0);
  ASSERT_OK_AND_ASSIGN(const TrainingInput detectnet,
                       Load(DetectNetSpecText()));
  EXPECT_EQ(CountObjects(detectnet.validation, difficult), 0);
}

TEST_F(TrainingInputTest, KnowsTheSourceOfEachSample) {
  const std::vector<Sample> all = data.samples;
  for (const int part : {0, 1}) {
    data.samples.assign(all.begin() + 10 * part, all.begin() + 10 + 20 * part);
    WriteKitti();
    WriteTaoRecords(part == 0 ? "rec/a" : "more/b");
  }
  ASSERT_OK_AND_ASSIGN(
      const TrainingInput input,
      Load(DetectNetSpecText(),
           {"dataset_config.data_sources[1]={tfrecords_path: 'more/*' "
            "image_directory_path: 'data' source_weight: 2}"}));
  EXPECT_EQ(std::ranges::count(input.source_of, 0), 8);
  EXPECT_EQ(std::ranges::count(input.source_of, 1), 16);
  EXPECT_EQ(input.experiment.data.training.at(1).weight, 2);
}

TEST_F(TrainingInputTest, MapsContainerPathsByFlagAndByTheLaunchersFile) {
  WriteKitti();
  WriteTaoRecords();
  const std::string text =
      Replaced(Replaced(DetectNetSpecText(), "\"data\"", "\"/tao/set\""),
               "rec/*", "/tao/shards/*");
  EXPECT_FALSE(Load(text).ok());
  EXPECT_THAT(said_, HasSubstr("--mount"));

  mounts_ = {"/mistyped=/tao"};
  EXPECT_FALSE(Load(text).ok());
  EXPECT_THAT(said_, HasSubstr("leads it to /mistyped/s"));

  mounts_ = {folder / "data=/tao/set"};
  folder.Write("home/.tao_mounts.json",
               R"({"Mounts": [{"source": ")" + folder / "rec" +
                   R"(", "destination": "/tao/shards"}]})");
  const std::string home = std::getenv("HOME");
  setenv("HOME", (folder / "home").c_str(), 1);
  EXPECT_OK(Load(text));
  setenv("HOME", home.c_str(), 1);
}

TEST_F(TrainingInputTest, OtherTasksNeedLess) {
  ASSERT_OK_AND_ASSIGN(const Experiment experiment,
                       Load(DetectNetSpecText(), {}, LoadExperiment));
  EXPECT_EQ(experiment.classes.size(), 3);
  ASSERT_OK_AND_ASSIGN(const Inference inference,
                       Load(InferenceSpecText(), {}, LoadInference));
  EXPECT_TRUE(IsInferenceSpec(folder / "spec.txt"));
  EXPECT_EQ(inference.classes.size(), 3);
  EXPECT_THAT(MessageOf(Load(ConversionSpecText()).status()),
              HasSubstr("dataset_convert"));
}

TEST_F(TrainingInputTest, AConversionGetsItsPathsAndExtensionMended) {
  WriteKitti("data", "jpeg");
  ASSERT_OK_AND_ASSIGN(
      const Conversion conversion,
      Load(ConversionSpecText(),
           {"kitti_config.root_directory_path=" + folder / "data",
            "kitti_config.image_dir_name=" + folder / "data/images"},
           LoadConversion));
  EXPECT_EQ(std::get<KittiConversion>(conversion.source),
            (KittiConversion{.image_prefix = "images",
                             .image_folder = folder / "data/images",
                             .label_folder = folder / "data/labels",
                             .image_extension = "jpeg",
                             .validation_percent = 20,
                             .shards = 2}));
}

}  // namespace
}  // namespace ds
