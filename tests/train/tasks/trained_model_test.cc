// `evaluate` and `inference`, as users call them, on models small enough to
// write by hand.
#include <opencv2/core.hpp>

#include "base/files.h"
#include "formats/image/image.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"
#include "train/network/model_file.h"
#include "train/run/predict.h"

namespace ds {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

const InputConfig kInput = {.size = {64, 32}, .scale = 1.f / 255};

// Keeps the first pixel of each cell of `side` pixels.
NodeId Corners(GraphBuilder& builder, int side) {
  NodeId node = GraphBuilder::kInput;
  for (; side > 1; side /= 2) node = builder.MaxPool(node, 1, 2);
  return node;
}

// A cell of 32 pixels reports itself as "red" or "green" if that is its colour.
// Fully bright scores 1; half as bright, a little over 0.25.
Model ColorYolo() {
  GraphBuilder builder(3);
  const NodeId head = builder.Conv("head", Corners(builder, 32), 7, 1, 1, true);
  std::vector<float> kernel(12);
  kernel.insert(kernel.end(), {40, 40, 0, 40, 0, 0, 0, 40, 0});
  return {{"red", "green"},
          kInput,
          YoloConfig{.heads = {{{{32, 32}}}}, .class_weights = {1, 1}},
          std::move(builder).Finish({head}),
          {{"head/kernel", {{7, 1, 1, 3}, kernel}},
           {"head/bias", {{7}, {0, 0, 0, 0, -20, -20, -20}}}}};
}

// The same, with cells of 16 pixels.
Model ColorDetectNet() {
  GraphBuilder builder(3);
  const NodeId cells = Corners(builder, 16);
  const NodeId coverage = builder.Conv("cov", cells, 2, 1, 1, true);
  const NodeId box = builder.Conv("box", cells, 8, 1, 1, true);
  return {
      {"red", "green"},
      kInput,
      DetectNetConfig{.classes = {{}, {}}, .box_scale = 16, .box_offset = 0},
      std::move(builder).Finish({coverage, box}),
      {{"cov/kernel", {{2, 1, 1, 3}, {40, 0, 0, 0, 40, 0}}},
       {"cov/bias", {{2}, {-20, -20}}},
       {"box/kernel", {{8, 1, 1, 3}, std::vector<float>(24)}},
       {"box/bias", {{8}, {0, 0, 1, 1, 0, 0, 1, 1}}}}};
}

std::string Row(std::string_view name, std::string_view box,
                std::string_view score = "") {
  return fmt::format("{} 0 0 0 {} 0 0 0 0 0 0 0{}\n", name, box, score);
}

class TrainedModelTest : public testing::Test {
 public:
  // Twice the size of the input, with a colour on each half.
  void WriteImage(std::string_view name, const cv::Scalar& left,
                  const cv::Scalar& right) const {
    cv::Mat pixels(64, 128, CV_8UC3, left);
    pixels.colRange(60, 128) = right;
    folder.Write(name, EncodePng(pixels).value());
  }

  void SetUp() override {
    ASSERT_OK(SaveModel(folder / "yolo.safetensors", ColorYolo()));
    WriteImage("data/test/images/a.png", {255, 0, 0}, {0, 0, 0});
    WriteImage("data/test/images/b.png", {0, 0, 0}, {0, 255, 0});
    WriteImage("data/test/images/dim.png", {128, 0, 0}, {0, 0, 0});
  }

  Outcome Run(std::vector<std::string> words) const {
    words.insert(words.begin(), "dstrain");
    words.insert(words.end(), {"--device", "cpu"});
    return RunProgram(words, folder.path());
  }

  Outcome Infer(std::vector<std::string> more) const {
    more.insert(more.begin(), {"inference", "-m", "yolo.safetensors", "-i",
                               "data/test/images"});
    return Run(more);
  }

  TempFolder folder;
};

class PredictTest : public TrainedModelTest {
 public:
  // Eleven images, so that the last batch is short.
  void ExpectAsOnTheCpu(Device device) const {
    for (int i = 0; i < 11; ++i) {
      WriteImage(fmt::format("many/images/{:02}.png", i),
                 {255. * (i % 2), 0, 0}, {0, 255. * (i % 3 == 0), 0});
      folder.Write(fmt::format("many/labels/{:02}.txt", i),
                   Row("red", "0 0 64 64"));
    }
    const Dataset dataset = OpenDataset(folder / "many").value();
    for (Model model : {ColorYolo(), ColorDetectNet()}) {
      if (auto* yolo = std::get_if<YoloConfig>(&model.detector))
        yolo->class_weights = {1, 1};
      double want_loss = 0;
      double loss = 0;
      const auto want =
          Predict(model, dataset, Device(), {.mean_loss = &want_loss});
      const auto got = Predict(model, dataset, device, {.mean_loss = &loss});
      ASSERT_OK(got.status());
      EXPECT_NEAR(loss / want_loss, 1, 1e-3);
      for (int i = 0; i < 11; ++i) {
        const Detections& image = (*got)[i];
        EXPECT_EQ(image.empty(), i % 2 == 0 && i % 3 != 0) << i;
        ASSERT_EQ(image.size(), (*want)[i].size()) << i;
        for (size_t k = 0; k < image.size(); ++k) {
          EXPECT_EQ(image[k].label, (*want)[i][k].label);
          EXPECT_GT(Iou(image[k].box, (*want)[i][k].box), 0.999);
        }
      }
    }
  }

  void ExpectAsOnTheCpuWhereverWorkIs(Device device) const {
    device.precision = Precision::kFloat32;
    ExpectAsOnTheCpu(device);
    device.on_host.fill(true);
    ExpectAsOnTheCpu(device);
  }
};

TEST_F(PredictTest, ACardsPathGivesTheCpusDetections) {
  ExpectAsOnTheCpuWhereverWorkIs({.like_card = true});
}

TEST_F(PredictTest, OnCudaGivesTheCpusDetections) {
  const absl::StatusOr<Device> card = OpenDevice("cuda");
  if (!card.ok()) GTEST_SKIP() << MessageOf(card.status());
  ExpectAsOnTheCpuWhereverWorkIs(*card);
}

class DetectionFilesTest : public TrainedModelTest {
 public:
  void SetUp() override {
    TrainedModelTest::SetUp();
    folder.Write("names.txt", "red\ngreen\n");
    folder.Write("data/test/labels/a.txt", Row("red", "0 0 64 64"));
    folder.Write("data/test/labels/b.txt", Row("green", "64 0 128 64"));
    folder.Write("data/test/labels/dim.txt", Row("red", "0 0 64 64"));
  }

  Outcome Score() const {
    return Run(
        {"evaluate", "data", "--names", "names.txt", "--detections", "found"});
  }
};

TEST_F(DetectionFilesTest, OurOwnLabelsScoreAsTheModelDoes) {
  ASSERT_EQ(Infer({"-r", "found", "-t", "0.001"}).exit_code, 0);
  const Outcome files = Score();
  ASSERT_EQ(files.exit_code, 0) << files.err;
  EXPECT_THAT(files.out, HasSubstr("mAP   1.00000"));
  EXPECT_EQ(files.out, Run({"evaluate", "data", "-m", "yolo.safetensors"}).out);
}

TEST_F(DetectionFilesTest, YoloRowsCountThroughTheNamesAndNoFileIsAMiss) {
  folder.Write("found/a.txt", "0 0.25 0.5 0.5 1 0.9\n1 0.25 0.5 0.5 1 0.8\n");
  folder.Write("found/b.txt", "1 0.75 0.5 0.5 1 1e-03\n");
  folder.Write("found/other.txt", "1 0.75 0.5 0.5 1 0.9\n");
  const Outcome outcome = Score();
  EXPECT_THAT(outcome.out, HasSubstr("red           AP    0.50000\n"
                                     "green         AP    0.50000\n"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("from 0 on for red, green"),
                                 HasSubstr("1 file of other images")));
}

TEST_F(DetectionFilesTest, WhatWouldScoreWronglyIsRefused) {
  folder.Write("found/other.txt", "");
  EXPECT_THAT(Score().err, HasSubstr("none of the 3 images has a file"));
  for (const auto& [row, message] :
       {std::pair("0 0.25 0.5 0.5 1",
                  "a.txt:2: the row does not end in a score"),
        {"2 0.25 0.5 0.5 1 0.9", "a.txt:2: there is no class 2"},
        {"0 32 32 64 64 0.9", "a.txt:2: the box seems to be in pixels"},
        {"0 0.25 0.5 nan 1 0.9", "a.txt:2"}}) {
    folder.Write("found/a.txt", fmt::format("0 0.2 0.5 0.1 1 0.9\n{}\n", row));
    const Outcome outcome = Score();
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(TrainedModelTest, EvaluateScoresASplitByClassNames) {
  folder.Write("data/test/labels/a.txt", Row("Red", "0 0 64 64"));
  folder.Write("data/test/labels/b.txt",
               Row("Green", "64 0 128 64") + Row("Green", "0 0 64 64"));
  folder.Write("data/test/labels/dim.txt", Row("blue", "64 0 128 64"));
  WriteImage("data/val/images/c.png", {0, 0, 255}, {0, 0, 0});
  folder.Write("data/val/labels/c.txt", Row("Red", "0 0 64 64"));

  const Outcome test = Run({"evaluate", "data", "-m", "yolo.safetensors",
                            "--split", "test", "-r", "out"});
  ASSERT_EQ(test.exit_code, 0) << test.err;
  EXPECT_THAT(test.out, HasSubstr("red           AP    1.00000\n"
                                  "green         AP    0.50000\n"
                                  "              mAP   0.75000\n"));
  EXPECT_THAT(test.err,
              HasSubstr("1 box of classes that the model does not know: blue"));
  EXPECT_THAT(folder.Read("out/evaluation.json"),
              HasSubstr(R"("confusion":[[1,0,0],[0,1,1],[0,0,0]])"));
  EXPECT_THAT(folder.Read("out/evaluation.html"), HasSubstr("dim.png"));
  EXPECT_THAT(folder.Read("out/status.json"),
              AllOf(HasSubstr("SUCCESS"), HasSubstr(R"("kpi":{"mAP":0.75})")));

  EXPECT_THAT(Run({"evaluate", "data", "-m", "yolo.safetensors", "--json"}).out,
              StartsWith(R"({"mAP":0.0,)"));
}

TEST_F(TrainedModelTest, EvaluateTakesDataMappingAndSettingsFromASpec) {
  folder.Write("data/test/labels/a.txt", Row("rose", "0 0 64 64"));
  folder.Write("data/test/labels/b.txt", Row("leaf", "64 0 128 64"));
  folder.Write("data/test/labels/dim.txt", Row("rose", "0 0 64 64"));
  WriteImage("data/train/images/c.png", {0, 0, 255}, {0, 0, 0});
  folder.Write("data/train/labels/c.txt",
               Row("rose", "0 0 64 64") + Row("leaf", "64 0 128 64"));
  folder.Write("data/spec.txt", R"spec(
dataset_config {
  data_sources { label_directory_path: "train/labels" image_directory_path: "train/images" }
  validation_data_sources { label_directory_path: "test/labels" image_directory_path: "test/images" }
  target_class_mapping { key: "rose" value: "bloom" }
  target_class_mapping { key: "leaf" value: "green" }
}
yolov4_config {
  arch: "cspdarknet_tiny" big_anchor_shape: "[(32, 32)]" mid_anchor_shape: "[(30, 30)]"
  box_matching_iou: 0.25 matching_neutral_box_iou: 0.5
  loss_loc_weight: 1 loss_neg_obj_weights: 1 loss_class_weights: 1
}
training_config {
  batch_size_per_gpu: 1 num_epochs: 1 checkpoint_interval: 1
  learning_rate { soft_start_cosine_annealing_schedule {
    min_learning_rate: 1e-5 max_learning_rate: 1e-3 soft_start: 0.3 } }
  optimizer { adam { epsilon: 1e-7 beta1: 0.9 beta2: 0.999 } }
  regularizer { type: NO_REG }
}
eval_config { batch_size: 1 matching_iou_threshold: 0.5 visualize_pr_curve: true }
nms_config { confidence_threshold: 0.5 clustering_iou_threshold: 0.5 top_k: 20 }
augmentation_config { output_width: 64 output_height: 32 output_channel: 3 saturation: 1 exposure: 1 }
)spec");
  const std::vector<std::string> command = {
      "yolo_v4", "evaluate", "-e", "data/spec.txt", "-m", "yolo.safetensors"};
  EXPECT_THAT(Run(command).err, HasSubstr("the model's are red, green"));

  Model model = ColorYolo();
  model.classes = {"bloom", "green"};
  ASSERT_OK(SaveModel(folder / "yolo.safetensors", model));
  // The spec's threshold loses the dim one, which leaves 6 of the 11 points.
  const Outcome outcome = Run(command);
  EXPECT_THAT(outcome.out, HasSubstr("bloom         AP    0.54545\n"
                                     "green         AP    1.00000\n"))
      << outcome.err;
  EXPECT_OK(DecodeImage(folder.Read("PR_curve.png")));
}

TEST_F(TrainedModelTest, EvaluateNamesWhatItCannotDo) {
  folder.Write("model.tlt", std::string(64, '\x9c'));
  const Outcome encrypted =
      Run({"evaluate", "data", "-m", "model.tlt", "-r", "out"});
  EXPECT_EQ(encrypted.exit_code, 1);
  EXPECT_THAT(folder.Read("out/status.json"),
              AllOf(HasSubstr("FAILURE"), HasSubstr("encrypted")));
  EXPECT_THAT(Run({"evaluate", "data", "-m", "a.engine", "-f", "tensorrt"}).err,
              HasSubstr("TensorRT"));
  EXPECT_EQ(Run({"evaluate", "-m", "yolo.safetensors"}).exit_code, 2);
}

TEST_F(TrainedModelTest, InferenceWritesLabelsInSourcePixelsAndPictures) {
  const Outcome outcome = Infer({"-r", "out"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(folder.Read("out/labels/a.txt"), Row("red", "0 0 64 64", " 1"));
  EXPECT_EQ(folder.Read("out/labels/b.txt"), Row("green", "64 0 128 64", " 1"));
  EXPECT_EQ(folder.Read("out/labels/dim.txt"), "");
  ASSERT_OK_AND_ASSIGN(const cv::Mat drawn,
                       DecodeImage(folder.Read("out/images_annotated/a.png")));
  EXPECT_EQ(drawn.size(), cv::Size(128, 64));
  EXPECT_NE(drawn.at<cv::Vec3b>(40, 0), cv::Vec3b(255, 0, 0));
  EXPECT_EQ(drawn.at<cv::Vec3b>(40, 20), cv::Vec3b(255, 0, 0));

  ASSERT_EQ(Infer({"-r", "out", "-t", "0.2", "--no-images"}).exit_code, 0);
  EXPECT_THAT(folder.Read("out/labels/dim.txt"), StartsWith("red "));
  EXPECT_FALSE(IsFolder(folder / "out/images_annotated"));
}

TEST_F(TrainedModelTest, InferenceTakesOneFileAndTheFoldersOfOlderReleases) {
  ASSERT_EQ(Run({"inference", "-m", "yolo.safetensors", "-i",
                 "data/test/images/b.png", "-o", "drawn", "-l", "rows"})
                .exit_code,
            0);
  EXPECT_THAT(Glob(folder / "drawn/*"), ElementsAre(folder / "drawn/b.png"));
  EXPECT_THAT(Glob(folder / "rows/*"), ElementsAre(folder / "rows/b.txt"));
}

TEST_F(TrainedModelTest, InferenceSeedsADatasetInEachFormat) {
  for (const std::string format : {"kitti", "voc", "yolo", "coco", "rec"}) {
    SCOPED_TRACE(format);
    ASSERT_EQ(Infer({"-r", "out", "--to", format}).exit_code, 0);
    ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                         OpenDataset(folder / "out/dataset"));
    EXPECT_EQ(ToString(dataset.format), format);
    EXPECT_THAT(dataset.problems, IsEmpty());
    ASSERT_EQ(dataset.samples.size(), 3);
    const Sample& b = dataset.samples[1];
    ASSERT_EQ(b.objects.size(), 1);
    EXPECT_EQ(dataset.classes[b.objects[0].label], "green");
    EXPECT_EQ(b.BoxOf(b.objects[0]), Box({64, 0, 128, 64}));
  }
}

TEST_F(TrainedModelTest, InferenceReplacesNothingThatPeopleMade) {
  ASSERT_EQ(Infer({"-r", "out"}).exit_code, 0);
  folder.Write("out/labels/a.txt", "corrected");
  EXPECT_THAT(Infer({"-r", "out"}).err, HasSubstr("a.txt"));
  EXPECT_EQ(folder.Read("out/labels/a.txt"), "corrected");

  folder.Write("data/test/labels/a.txt", "the truth");
  for (const auto& words :
       std::vector<std::vector<std::string>>{{"-r", "data/test"},
                                             {"-r", "data/test/images"},
                                             {"-o", "data/test/images"}}) {
    EXPECT_EQ(Infer(words).exit_code, 2) << words[1];
  }
  EXPECT_EQ(folder.Read("data/test/labels/a.txt"), "the truth");
  EXPECT_EQ(Glob(folder / "data/test/images/*").size(), 3);
}

TEST_F(TrainedModelTest, InferenceNamesEveryBadImageAndWritesNothing) {
  folder.Write("data/test/images/empty.jpg", "");
  folder.Write("data/test/images/page.jpg", "<html>Not found</html>");
  folder.Write("data/test/images/._a.png", "a file manager's");
  const Outcome stopped = Infer({"-r", "out"});
  EXPECT_EQ(stopped.exit_code, 1);
  EXPECT_THAT(stopped.err, AllOf(HasSubstr("empty.jpg"), HasSubstr("page.jpg"),
                                 Not(HasSubstr("._a"))));
  EXPECT_THAT(Glob(folder / "out/*"), ElementsAre(folder / "out/status.json"));

  ASSERT_EQ(Infer({"-r", "out", "--skip-invalid"}).exit_code, 0);
  EXPECT_EQ(Glob(folder / "out/labels/*").size(), 3);
}

TEST_F(TrainedModelTest, InferenceFollowsDetectNetsOwnSpec) {
  ASSERT_OK(SaveModel(folder / "net.safetensors", ColorDetectNet()));
  folder.Write("spec.txt", R"(
inferencer_config {
  target_classes: "red" target_classes: "green"
  image_width: 32 image_height: 16 image_channels: 3 batch_size: 2
  tlt_config { model: "net.safetensors" }
}
bbox_handler_config {
  kitti_dump: true overlay_linewidth: 5 postproc_classes: "green"
  classwise_bbox_handler_config {
    key: "default"
    value { clustering_config { clustering_algorithm: NMS coverage_threshold: 0.1 } }
  }
  classwise_bbox_handler_config {
    key: "green"
    value {
      output_map: "leaf" bbox_color { R: 1 G: 2 B: 3 }
      clustering_config { clustering_algorithm: NMS coverage_threshold: 0.1 }
    }
  }
})");
  const Outcome outcome = Run({"detectnet_v2", "inference", "-e", "spec.txt",
                               "-i", "data/test/images", "-o", "out"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_EQ(folder.Read("out/labels/a.txt"), "");
  EXPECT_EQ(folder.Read("out/labels/b.txt"), Row("leaf", "64 0 128 64", " 1"));
  ASSERT_OK_AND_ASSIGN(const cv::Mat drawn,
                       DecodeImage(folder.Read("out/images_annotated/b.png")));
  EXPECT_EQ(drawn.at<cv::Vec3b>(40, 66), cv::Vec3b(1, 2, 3));
  EXPECT_THAT(folder.Read("out/status.json"), HasSubstr("SUCCESS"));

  EXPECT_THAT(Infer({"-e", "spec.txt"}).err,
              HasSubstr("another kind of detector"));
}

}  // namespace
}  // namespace ds
