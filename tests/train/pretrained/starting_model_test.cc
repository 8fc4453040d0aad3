#include "train/pretrained/starting_model.h"

#include <cmath>
#include <filesystem>

#include "tests/support/memory_cap.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "tests/train/outputs.h"
#include "tests/train/small_models.h"
#include "train/detectors/detector.h"
#include "train/network/model_file.h"
#include "train/network/prune.h"
#include "train/network/safetensors.h"
#include "train/pretrained/open_model.h"

namespace ds {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Kind = StartConfig::Kind;

absl::StatusOr<Model> StartFrom(const Model& source, Experiment experiment,
                                Kind kind = Kind::kWeights) {
  const TempFolder folder;
  experiment.seed = 99;
  experiment.training.start = {kind, folder / "model.safetensors"};
  RETURN_IF_ERROR(SaveModel(experiment.training.start.path, source));
  return StartingModel(experiment);
}

TEST(StartingModel, TakesAllOfTheSameNetwork) {
  const Model source = Disturbed(NewModel(TinyExperiment()));
  ASSERT_OK_AND_ASSIGN(const Model model, StartFrom(source, TinyExperiment()));
  EXPECT_TRUE(model.weights == source.weights);
}

TEST(StartingModel, KeepsTheClassesThatBothKnowByName) {
  const Model source = Disturbed(NewModel(DetectNetExperiment(10, 2)));
  Experiment experiment = DetectNetExperiment(10, 2);
  experiment.classes = {"new", "Class0"};
  ASSERT_OK_AND_ASSIGN(const Model model, StartFrom(source, experiment));
  const auto bias = [](const Model& of, const std::string& head, int row) {
    return of.weights.at(head + "/bias").values[row];
  };
  EXPECT_EQ(bias(model, "output_cov", 0),
            bias(NewModel(experiment), "output_cov", 0));
  EXPECT_EQ(bias(model, "output_cov", 1), bias(source, "output_cov", 0));
  EXPECT_EQ(bias(model, "output_bbox", 7), bias(source, "output_bbox", 3));
}

TEST(StartingModel, GivesTheSameOutputsForAnotherKindOfInput) {
  // The means stand for one grey, so that the padding does too.
  Experiment experiment = DetectNetExperiment(10, 1);
  experiment.input.mean = {51, 51, 51};
  const Model source = Disturbed(NewModel(experiment));
  const Size size = experiment.input.size;
  for (const InputConfig& input :
       {InputConfig{.size = size, .bgr = true, .mean = {51, 51, 51}},
        InputConfig{
            .size = size, .channels = 1, .bit_depth = 16, .mean = {13107}}}) {
    experiment.input = input;
    ASSERT_OK_AND_ASSIGN(const Model model, StartFrom(source, experiment));
    const bool grey = input.channels == 1;
    EXPECT_THAT(OutputsOf(model, grey),
                Pointwise(FloatNear(1e-5), OutputsOf(source, grey)));
  }
}

TEST(StartingModel, MovesAnotherMeanIntoBatchNorm) {
  // Only the first layer: in its middle no window reaches the padding.
  const auto middle_of = [](Model model) {
    model.graph.nodes.resize(3);
    model.graph.outputs = {2};
    const std::vector<float> values = OutputsOf(model);
    const auto first = values.begin() + (16 * 48 + 24) * 64;
    return std::vector(first, first + 64);
  };
  const Model source = Disturbed(NewModel(DetectNetExperiment(10)));
  ASSERT_OK_AND_ASSIGN(
      const Model model,
      StartFrom(source, YoloExperiment(3, BackboneKind::kResNet, 10)));
  EXPECT_THAT(middle_of(model), Pointwise(FloatNear(1e-5), middle_of(source)));
}

TEST(StartingModel, KeepsTheShortcutsThatTheWeightsWereTrainedWith) {
  Experiment trained = DetectNetExperiment(18, 1, /*all_projections=*/false);
  for (const bool torchvision : {false, true}) {
    trained.backbone.torchvision = torchvision;
    const Model source = NewModel(trained);
    ASSERT_OK_AND_ASSIGN(const Model model,
                         StartFrom(source, DetectNetExperiment(18, 1)));
    EXPECT_TRUE(model.graph == source.graph);
  }
}

TEST(StartingModel, StopsAtAnotherBackboneAndNamesIt) {
  const absl::Status status =
      StartFrom(NewModel(DetectNetExperiment(10)), DetectNetExperiment(18))
          .status();
  EXPECT_THAT(MessageOf(status), HasSubstr("only 43% of the backbone"));
  EXPECT_THAT(HintOf(status), HasSubstr("ResNet-10"));
}

TEST(StartingModel, APrunedModelNeedsItsGraphAndMayGetOtherClasses) {
  ASSERT_OK_AND_ASSIGN(
      const Model pruned,
      Prune(Disturbed(NewModel(TinyExperiment())), {.threshold = 1}));
  EXPECT_THAT(HintOf(StartFrom(pruned, TinyExperiment()).status()),
              HasSubstr("pruned_model_path"));
  ASSERT_OK_AND_ASSIGN(const Model same,
                       StartFrom(pruned, TinyExperiment(), Kind::kWholeModel));
  EXPECT_TRUE(same.graph == pruned.graph && same.weights == pruned.weights);

  ASSERT_OK_AND_ASSIGN(const Model other,
                       StartFrom(pruned, TinyExperiment(1), Kind::kWholeModel));
  const std::vector<float>& before =
      pruned.weights.at("conv_big_object/bias").values;
  const std::vector<float>& after =
      other.weights.at("conv_big_object/bias").values;
  ASSERT_EQ(after.size(), 3 * 6);
  EXPECT_EQ(after[6 + 5], before[8 + 5]);  // The second anchor's first class.

  EXPECT_THAT(
      MessageOf(
          StartFrom(pruned, TinyExperiment(3, 3), Kind::kWholeModel).status()),
      HasSubstr("YOLOv4 with 2 heads"));
}

TEST(StartingModel, RefusesToTrainWhatCouldNotBeLoadedAgain) {
  Experiment experiment = TinyExperiment();
  experiment.input.size = {16384, 16384};
  EXPECT_THAT(HintOf(StartingModel(experiment).status()),
              HasSubstr("smaller input size"));
}

TEST(StartingModel, RefusesAGraphWhoseHeadsCannotTakeTheClasses) {
  const Experiment experiment = DsnetExperiment(3);
  EXPECT_THAT(
      MessageOf(
          StartFrom(SmallDsnet(), experiment, Kind::kWholeModel).status()),
      HasSubstr("fine_head has 6 channels, and its detector needs 7"));
}

TEST(OpenModel, DoesNotReadAFileThatIsTooLargeForABackbone) {
  const Array ones = {{1}, {1}};
  const TempFolder folder;
  const std::string path =
      folder.Write("a", SerializeSafetensors({{"lm_head.weight", &ones}}, {}));
  std::filesystem::resize_file(path, 2'000'000'001);
  const MemoryCap cap(100);
  EXPECT_THAT(MessageOf(OpenModel(path, nullptr).status()),
              HasSubstr("over the limit of 2,000,000,000 bytes"));
}

TEST(OpenModel, SaysWhatToGiveInPlaceOfAFolderOrNothing) {
  const TempFolder folder;
  for (const std::string& path : {folder.path(), folder / "absent"}) {
    EXPECT_THAT(HintOf(OpenModel(path, nullptr).status()),
                HasSubstr("best.safetensors"));
  }
}

TEST(OpenModel, NamesWhatItCannotRead) {
  const Array ones = {{1}, {1}};
  const Array broken = {{1, 1, 1, 1}, {NAN}};
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"a.tlt", "\x01\x02\x03", "encrypted"},
      {"a.onnx", "\x08\x07", "ONNX"},
      {"a.engine", "ftrt", "TensorRT"},
      {"a.pth", "PK\x03\x04", "pickle"},
      {"a.hdf5", "", "empty"},
      {"a.hdf5", "<html>", "neither safetensors nor HDF5"},
      {"a.hdf5", "\x89HDF\r\n\x1a\n", "cut short"},
      {"a.hdf5", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"a.safetensors",
       SerializeSafetensors({{"layer1.0.se.fc1.weight", &ones}}, {}),
       "not one of a plain ResNet"},
      {"a.safetensors", SerializeSafetensors({{"conv1.weight", &broken}}, {}),
       "NaN"},
  };
  const TempFolder folder;
  for (const auto& [name, bytes, message] : cases) {
    const absl::Status status =
        OpenModel(folder.Write(name, bytes), nullptr).status();
    EXPECT_THAT(MessageOf(status), HasSubstr(message));
    EXPECT_EQ(LocationOf(status).path, folder / name);
  }
}

}  // namespace
}  // namespace ds
