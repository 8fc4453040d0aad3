// The training specs that NVIDIA and its users published, through the real
// dstrain on small generated data.
#include <opencv2/imgproc.hpp>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "examples/shapes/shapes.h"
#include "formats/image/image.h"
#include "formats/spec/lower.h"
#include "formats/spec/read_spec.h"
#include "tests/support/images.h"
#include "tests/support/tao_records.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

struct Published {
  const char* folder;
  const char* name;
  Words causes;  // Of its refusal as pasted, besides its absent data.

  std::string Path() const {
    return SharedData(fmt::format("{}/{}.txt", folder, name));
  }
};

void PrintTo(const Published& spec, std::ostream* out) { *out << spec.name; }

std::vector<Published> PublishedSpecs() {
  const char* const tao = "tao-specs";
  const char* const forum = "forum-specs";
  const std::string qat = "does not support enable_qat";
  const std::string tlt = "does not support the encrypted model";
  const std::string placeholder = "placeholder: EXPERIMENT_DIR";
  return {
      {tao, "detectnet_v2_retrain_resnet18_kitti_qat", {qat}},
      {tao, "detectnet_v2_train_facemask"},
      {tao, "detectnet_v2_train_lpd", {tlt}},
      {tao, "detectnet_v2_train_peoplenet_helmet", {tlt}},
      {tao, "detectnet_v2_train_resnet18_kitti"},
      {tao, "yolo_v3_retrain_resnet18_kitti", {placeholder}},
      {tao, "yolo_v3_train_darknet53_voc", {tlt}},
      {tao, "yolo_v3_train_resnet18_tfrecord", {placeholder}},
      {tao, "yolo_v4_retrain_resnet18_kitti_seq", {placeholder}},
      {tao, "yolo_v4_tiny_retrain_kitti_qat", {placeholder, qat}},
      {tao, "yolo_v4_tiny_train_its"},
      {tao, "yolo_v4_tiny_train_kitti", {placeholder}},
      {tao, "yolo_v4_tiny_train_kitti_seq", {placeholder}},
      {tao, "yolo_v4_tiny_train_kitti_vis"},
      {tao, "yolo_v4_train_416_coco14", {tlt}},
      {tao, "yolo_v4_train_resnet18_kitti", {placeholder}},
      {tao, "yolo_v4_train_resnet18_kitti_16bit_grayscale"},
      {forum, "birds_detectnet_first"},
      {forum, "birds_detectnet_second"},
      {forum, "insulators_yolo_v3", {tlt}},
  };
}

// A few labelled images wherever a spec looks for them, below a folder that
// stands for the root of its machine.
class Machine {
 public:
  explicit Machine(const Experiment& experiment) : experiment_(experiment) {
    for (const DataSource& source : experiment.data.training) Write(source);
    for (const DataSource& source : experiment.data.validation) Write(source);
  }

  const std::string& root() const { return root_.path(); }

 private:
  static constexpr Size kSize = {64, 48};

  std::string NextImage(const std::string& extension) {
    cv::Mat pixels = SmoothPixels(kSize, /*noise=*/40, /*seed=*/++images_);
    if (experiment_.input.bit_depth == 16) {
      cv::cvtColor(pixels, pixels, cv::COLOR_RGB2GRAY);
      pixels.convertTo(pixels, CV_16U, 257);
    }
    return (extension == "png" ? EncodePng(pixels) : EncodeJpeg(pixels))
        .value();
  }

  void Put(const std::string& path, std::string_view bytes) const {
    root_.Write(path.substr(1), bytes);
  }

  void Write(const DataSource& source) {
    const DataConfig& data = experiment_.data;
    const std::string extension =
        data.image_extension.empty() ? "png" : data.image_extension;
    const std::string name = data.class_mapping.begin()->first;
    std::string folds[2];
    for (int i = 0; i < 4; ++i) {
      const std::string stem = fmt::format("photo_{}", i);
      Put(fmt::format("{}/{}.{}", source.image_folder, stem, extension),
          NextImage(extension));
      folds[i > 0] += TaoRecord(
          stem, {LowerCase(name)},
          {{"frame/width", kSize.width}, {"frame/height", kSize.height}});
      if (!source.records.empty()) continue;
      Put(fmt::format("{}/{}.txt", source.label_folder, stem),
          name + " 0 0 0 8 8 40 32 0 0 0 0 0 0 0\n");
    }
    if (source.records.empty()) return;
    const std::string prefix = source.records.substr(
        0, std::min(source.records.find("-fold"), source.records.find('*')));
    for (int i = 0; i < 2; ++i) {
      Put(fmt::format("{}-fold-00{}-of-002-shard-00000-of-00001", prefix, i),
          folds[i]);
    }
  }

  const Experiment& experiment_;
  TempFolder root_;
  int images_ = 0;
};

class PublishedSpec : public testing::TestWithParam<Published> {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED_DATA(); }
};

TEST_P(PublishedSpec, AsPastedIsRefusedWithItsCauses) {
  const TempFolder folder;
  const Outcome outcome =
      RunProgram({"dstrain", GetParam().Path()}, folder.path());
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("--mount HOST=CONTAINER"));
  for (const std::string& cause : GetParam().causes)
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  EXPECT_FALSE(IsFolder(folder / "runs"));
}

TEST_P(PublishedSpec, TakesAStep) {
  ASSERT_OK_AND_ASSIGN(const Spec spec, ReadSpec(GetParam().Path()));
  const Experiment experiment = LowerExperiment(spec);
  const Machine machine(experiment);
  const Outcome outcome = RunProgram(
      {"dstrain", spec.path, "--mount", machine.root() + "=/", "--weights",
       "none", "--size", "64x64", "--set", "training_config.enable_qat=false",
       "--set", "training_config.batch_size_per_gpu=2", "--max-steps", "1"},
      machine.root());
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("Step 1 of"));
}

INSTANTIATE_TEST_SUITE_P(Tao, PublishedSpec,
                         testing::ValuesIn(PublishedSpecs()),
                         testing::PrintToStringParamName());

TEST(PublishedSpecs, AreAllListed) {
  SKIP_WITHOUT_SHARED_DATA();
  std::set<std::string> found;
  for (const std::string& path : Glob(SharedData("*-specs/*.txt"))) {
    ASSERT_OK_AND_ASSIGN(const Spec spec, ReadSpec(path));
    if (IsExperiment(spec.kind)) found.emplace(StemOf(path));
  }
  std::set<std::string> listed;
  for (const Published& spec : PublishedSpecs()) listed.emplace(spec.name);
  EXPECT_EQ(found, listed);
}

// In TAO these two specs gave an mAP of 0 after 80 epochs. Their curly quotes,
// stray quote, extension and image folder stay as they were posted.
TEST(FieldFailures, TheBirdsAreFound) {
  SKIP_WITHOUT_SHARED_DATA();
  const TempFolder folder;
  const Dataset birds =
      PlanShapes({.count = 80, .size = {64, 64}, .max_shapes = 1});
  for (const Sample& sample : birds.samples) {
    const Box box = sample.BoxOf(sample.objects[0]);
    folder.Write(fmt::format("data/images/{}.jpeg", StemOf(sample.name)),
                 EncodeJpeg(DrawShapes(sample)).value());
    folder.Write(fmt::format("data/labels/{}.txt", StemOf(sample.name)),
                 fmt::format("bird 0 0 0 {} {} {} {} 0 0 0 0 0 0 0\n",
                             box.x_min, box.y_min, box.x_max, box.y_max));
  }
  const Outcome converted =
      RunProgram({"dsprep", "dataset_convert", "-d",
                  SharedData("forum-specs/birds_convert.txt"), "-o",
                  "data/tfrecords/birds", "--mount", "data=/data"},
                 folder.path());
  ASSERT_EQ(converted.exit_code, 0) << converted.err;

  Words command = {
      "dstrain",   SharedData("forum-specs/birds_detectnet_second.txt"),
      "--mount",   "data=/data",
      "--weights", "none",
      "--size",    "64x64",
      "--epochs",  "18",
      "-r",        "results"};
  // What it takes to learn in seconds from random weights.
  for (const char* const assignment :
       {"model_config.num_layers=10", "training_config.batch_size_per_gpu=8",
        "training_config.learning_rate.soft_start_annealing_schedule."
        "max_learning_rate=2e-3",
        "postprocessing_config.target_class_config[bird].clustering_config."
        "coverage_threshold=0.1"}) {
    command.insert(command.end(), {"--set", assignment});
  }
  const Outcome trained = RunProgram(command, folder.path());
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  const size_t last_score = trained.err.rfind("mAP50 ");
  ASSERT_NE(last_score, std::string::npos) << trained.err;
  EXPECT_GT(std::stod(trained.err.substr(last_score + 6)), 0.6) << trained.err;
}

}  // namespace
}  // namespace ds
