#include "base/files.h"
#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/command_line.h"
#include "train/detectors/detector.h"
#include "train/export/deepstream.h"
#include "train/network/model_file.h"
#include "train/network/prune.h"
#include "train/tasks/export.h"
#include "train/tasks/prune.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

class PruneAndExport : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(SaveModel(path_, model_)); }

  const TempFolder folder_;
  const Model model_ = NewModel(TinyExperiment(2));
  const std::string path_ = folder_ / "model.safetensors";
};

TEST_F(PruneAndExport, PruneTakesTaosFlagsAndWritesItsStatus) {
  ASSERT_EQ(
      RunDstrain({"yolo_v4_tiny", "prune",        "-m",
                  path_,          "-o",           folder_ / "new/pruned.hdf5",
                  "-k",           "key",          "-pth=0.97",
                  "-eq",          "intersection", "-n",
                  "max",          "-pg",          "4",
                  "-nf",          "12",           "-el",
                  "conv_0",       "conv_5",       "--results_dir",
                  folder_.path()}),
      0);
  ASSERT_OK_AND_ASSIGN(const Model pruned,
                       LoadModel(folder_ / "new/pruned.hdf5"));
  EXPECT_TRUE(pruned.graph == Prune(model_, {.threshold = 0.97,
                                             .granularity = 4,
                                             .min_filters = 12,
                                             .excluded = {"conv_0", "conv_5"}})
                                  ->graph);
  EXPECT_LT(CountParameters(pruned.graph), CountParameters(model_.graph));
  EXPECT_THAT(folder_.Read("status.json"),
              AllOf(HasSubstr("pruning_ratio"), HasSubstr("SUCCESS")));
}

TEST_F(PruneAndExport, PruneReplacesNeitherItsSourceNorAForeignFile) {
  const auto prune_to = [&](const std::string& output) {
    return MessageOf(RunPrune({.model_path = path_, .output_path = output}));
  };
  EXPECT_THAT(prune_to(folder_ / "./model"), HasSubstr("being pruned"));
  EXPECT_THAT(prune_to(folder_.Write("tao.hdf5", "\x89HDF")),
              HasSubstr("not from an earlier pruning"));
  ASSERT_OK(
      SaveModel(folder_ / "best.safetensors", NewModel(TinyExperiment())));
  EXPECT_THAT(prune_to(folder_ / "best.safetensors"),
              HasSubstr("not from an earlier pruning"));
}

TEST_F(PruneAndExport, ExportRefusesWhatOnlyTensorRtDoes) {
  for (const char* flag : {"--data_type=int8", "--engine_file=a.engine",
                           "--cal_json_file=a.json", "--force_ptq"}) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(RunDstrain({"export", "-m", path_, flag}), 2);
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                AllOf(HasSubstr(std::string(flag, 11)), HasSubstr("trtexec")));
  }
  EXPECT_THAT(Glob(folder_ / "*.onnx"), IsEmpty());
}

TEST_F(PruneAndExport, ExportWritesDeepStreamsFilesAndKeepsEditedOnes) {
  const ExportOptions options = {.model_path = path_,
                                 .deepstream_config = true};
  ASSERT_OK(RunExport(options));
  EXPECT_TRUE(folder_.Read("model.onnx").contains("BatchedNMSDynamic_TRT"));
  EXPECT_EQ(folder_.Read("labels.txt"), "class0\nclass1\n");
  EXPECT_EQ(folder_.Read("nvinfer_config.txt"), R"(net-scale-factor=1
offsets=103.939;116.779;123.68
infer-dims=3;64;96
network-type=0
num-detected-classes=2
model-color-format=1
maintain-aspect-ratio=1
symmetric-padding=1
output-tensor-meta=0
output-blob-names=BatchedNMS
parse-bbox-func-name=NvDsInferParseCustomBatchedNMSTLT
cluster-mode=4
)");
  EXPECT_OK(RunExport(options));
  folder_.Write("nvinfer_config.txt", "mine");
  EXPECT_THAT(MessageOf(RunExport(options)),
              HasSubstr("nvinfer_config.txt exists"));
  EXPECT_EQ(folder_.Read("nvinfer_config.txt"), "mine");
}

TEST(NvinferConfig, FollowsTheModelsInput) {
  const Experiment experiment = DetectNetExperiment(10);
  Model model = {experiment.classes, experiment.input, experiment.detector};
  model.input.fit = FitMode::kStretch;
  EXPECT_THAT(*NvinferConfig(model),
              AllOf(HasSubstr("net-scale-factor=0.003921569\n"),
                    HasSubstr("color-format=0\nmaintain-aspect-ratio=0\n"),
                    HasSubstr("cluster-mode=1\n")));
  model.input = {.channels = 1, .mean = {117}, .fit = FitMode::kPad};
  EXPECT_THAT(*NvinferConfig(model),
              AllOf(HasSubstr("offsets=117\n"), HasSubstr("color-format=2\n"),
                    HasSubstr("ratio=1\nsymmetric-padding=0\n")));
  model.input.bit_depth = 16;
  EXPECT_THAT(MessageOf(NvinferConfig(model).status()), HasSubstr("8 bits"));
}

}  // namespace
}  // namespace ds
