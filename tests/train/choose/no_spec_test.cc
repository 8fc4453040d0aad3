// `dstrain SRC` and `dstrain audit` as users call them.
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "examples/shapes/shapes.h"
#include "formats/labels/dataset_writer.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"
#include "train/network/model_file.h"
#include "validate/training_input.h"

namespace ds {
namespace {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

class NoSpec : public testing::Test {
 protected:
  void Draw(Format format, int count = 10) const {
    ASSERT_OK(WriteShapes(
        folder_ / "shapes",
        {.format = format, .count = count, .size = {96, 64}, .max_shapes = 2}));
  }

  Outcome Run(Words words, const Words& more = {}) const {
    words.append_range(more);
    return RunProgram(words, folder_.path());
  }

  Outcome Train(const Words& flags,
                const std::string& source = "shapes") const {
    return Run({"dstrain", source, "--weights", "none", "--device", "cpu"},
               flags);
  }

  TempFolder folder_;
};

TEST_F(NoSpec, EveryFormatTrains) {
  for (const Format format :
       {Format::kKitti, Format::kVoc, Format::kYolo, Format::kCoco}) {
    const std::string name(ToString(format));
    ASSERT_OK(WriteShapes(folder_ / name,
                          {.format = format, .count = 10, .size = {96, 64}}));
  }
  ASSERT_EQ(Run({"dsprep", "voc2rec", "voc", "-o", "rec"}).exit_code, 0);
  for (const std::string source :
       {"kitti", "voc/", "yolo/data.yaml", "coco", "rec"}) {
    const Outcome outcome = Train({"--epochs", "1"}, source);
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, fmt::format("runs/{}/weights/best.safetensors\n",
                                       source.substr(0, source.find('/'))));
    EXPECT_THAT(outcome.err, HasSubstr("holding out 1 of 10"));
    EXPECT_THAT(outcome.err, HasSubstr("nine boxes in ten"));
  }
}

TEST_F(NoSpec, ItsSpecRepeatsTheRunAndAPauseChangesNothing) {
  Draw(Format::kVoc);
  ASSERT_EQ(Train({"--epochs", "4", "--max-steps", "3"}).exit_code, 0);
  EXPECT_THAT(Train({"--epochs", "4"}).err, HasSubstr("Going on from"));
  ASSERT_EQ(
      Run({"dstrain", "runs/shapes/spec.txt", "-r", "again", "--device", "cpu"})
          .exit_code,
      0);
  EXPECT_TRUE(folder_.Read("runs/shapes/weights/last.safetensors") ==
              folder_.Read("again/weights/last.safetensors"));
  EXPECT_EQ(Run({"dslint", "runs/shapes/spec.txt"}).exit_code, 0);
}

TEST_F(NoSpec, ARunKeepsTheChoicesOfTheDeviceThatStartedIt) {
  Draw(Format::kVoc);
  const Words as_on_a_card = {"--set", "dsnet_config.chosen_for=cuda"};
  ASSERT_EQ(
      Train({"--max-steps", "1", as_on_a_card[0], as_on_a_card[1]}).exit_code,
      0);
  const Outcome next = Train({"--max-steps", "2"});
  EXPECT_THAT(next.err, HasSubstr("on a card"));
}

TEST_F(NoSpec, ARunKeepsTheChoicesOfTheRanksThatStartedIt) {
  Draw(Format::kVoc);
  ASSERT_EQ(Train({"--max-steps", "1", "--gpus", "2"}).exit_code, 0);
  EXPECT_THAT(folder_.Read("runs/shapes/spec.txt"),
              HasSubstr("chosen_for_ranks: 2"));
  EXPECT_THAT(Train({"--max-steps", "2"}).err,
              HasSubstr("Going on from runs/shapes/"));
}

TEST_F(NoSpec, EachSlipGetsItsWayOn) {
  Draw(Format::kYolo);
  EXPECT_THAT(Train({"--max-steps", "1"}).err,
              HasSubstr("dstrain export -m runs/shapes/weights/last."));
  EXPECT_EQ(Run({"dstrain", "export", "runs/shapes"}).out,
            "runs/shapes/weights/best.onnx\n");
  const auto told = [&](const Words& words) {
    return Run({"dstrain"}, words).err;
  };
  EXPECT_THAT(told({"train"}), HasSubstr("nothing to train on"));
  EXPECT_THAT(told({"shaeps"}), HasSubstr("hint: name a dataset"));
  EXPECT_THAT(told({"runs/shapes"}),
              HasSubstr("dstrain runs/shapes/spec.txt -r runs/shapes"));
  EXPECT_THAT(told({"runs/shapes/weights/best.safetensors"}),
              HasSubstr("this is a model"));
  EXPECT_THAT(told({"shapes", "--time-limit", "nan"}),
              HasSubstr("a number above 0"));
  EXPECT_THAT(told({"shapes", "--batch", "16"}),
              HasSubstr("--batch: write --set training_config.batch_size"));
  EXPECT_THAT(told({"shapes", "--multi-node"}),
              HasSubstr("--multi-node: torchrun"));
  for (const char* const source : {"shapes", "shapes/data.yaml"}) {
    EXPECT_THAT(told({"inference", source, "-m", "runs/shapes"}),
                HasSubstr("shapes/images"));
  }
  // Without a card, and not on the CPU.
  EXPECT_THAT(Run({"env", "CUDA_VISIBLE_DEVICES=", "dstrain", "shapes",
                   "--gpus", "2", "--max-steps", "1"})
                  .err,
              HasSubstr("--device cpu runs without a card"));
}

TEST_F(NoSpec, ClassIdsKeepTheSourcesOrderEvenIfOneIsUnused) {
  Draw(Format::kYolo);
  folder_.Write("names.txt", "Zebra\nant\nMoth\nunused\n");
  const Outcome outcome = Train({"--epochs", "1", "--names", "names.txt"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  ASSERT_OK_AND_ASSIGN(
      const Model model,
      LoadModel(folder_ / "runs/shapes/weights/best.safetensors"));
  EXPECT_THAT(model.classes,
              testing::ElementsAre("Zebra", "ant", "Moth", "unused"));
}

TEST_F(NoSpec, ASourcesSplitsKeepTheirRoles) {
  ASSERT_OK(WriteShapes(folder_ / "data", {.count = 20, .val_percent = 25}));
  ASSERT_OK(WriteShapes(folder_ / "more",
                        {.count = 10, .val_percent = 30, .seed = 1}));
  SpecRequest request = {folder_.Write("spec.txt", DsnetSpecText())};
  const auto sizes = [&] {
    const TrainingInput input = LoadTrainingInput(request).value();
    return std::pair<int, int>(input.training.samples.size(),
                               input.validation.samples.size());
  };
  EXPECT_EQ(sizes(), std::pair(15, 5));
  request.overrides = {
      "dataset_config.validation_data_sources.dataset_path=more"};
  EXPECT_EQ(sizes(), std::pair(15, 3));
}

TEST_F(NoSpec, FaultsStopItBeforeAnythingIsWritten) {
  Draw(Format::kYolo);
  const std::string label = Glob(folder_ / "shapes/labels/*.txt").at(0);
  folder_.Write(label.substr(folder_.path().size() + 1), "7 0.5 0.5 0.2 0.2\n");
  const Outcome outcome = Train({});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("class-id-out-of-range"));
  EXPECT_FALSE(IsFolder(folder_ / "runs"));
}

TEST_F(NoSpec, BoxesThatShrinkAwayStopItAndTheSizeThatItNamesKeepsThem) {
  ASSERT_OK(WriteShapes(folder_ / "shapes", {.count = 12, .size = {1280, 64}}));
  const Outcome outcome = Train({"--size", "64x64"});
  EXPECT_EQ(outcome.exit_code, 1);
  const size_t hint = outcome.err.find("--size ");
  ASSERT_NE(hint, std::string::npos) << outcome.err;
  const std::string size =
      outcome.err.substr(hint + 7, outcome.err.find(' ', hint + 7) - hint - 7);
  EXPECT_EQ(Train({"--size", size, "--max-steps", "1"}).exit_code, 0);
}

TEST_F(NoSpec, WeightsThatCannotBeFetchedStopItAndNameTheWayOut) {
  Draw(Format::kVoc);
  const Outcome outcome = Run({"env", "HF_HUB_OFFLINE=1", "HF_HUB_CACHE=empty",
                               "dstrain", "shapes", "--model", "dsnet-s"});
  EXPECT_NE(outcome.exit_code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("--weights none"));
}

TEST_F(NoSpec, AnUntrainedModelSaysWhatToDoNext) {
  Draw(Format::kVoc);
  EXPECT_THAT(Train({"--time-limit", "0.01"}).err,
              HasSubstr("a longer one gives a far better model"));
  const Words model = {"-m", "runs/shapes"};
  EXPECT_THAT(Run({"dstrain", "audit", "shapes"}, model).err,
              HasSubstr("too weak"));
  EXPECT_THAT(
      Run({"dstrain", "inference", "-i", "shapes/JPEGImages"}, model).err,
      HasSubstr("-t sets a lower threshold"));
  EXPECT_THAT(Run({"dstrain", "evaluate", "shapes"}, model).err,
              HasSubstr("-e RUN/spec.txt"));
  EXPECT_THAT(
      Run({"dstrain", "evaluate", "-e", "runs/shapes/spec.txt"}, model).err,
      HasSubstr("Evaluating 1 image"));
}

TEST_F(NoSpec, ItLearnsFineTunesAndAuditsWithItsModel) {
  Draw(Format::kKitti, 64);
  // One object has no label, and one has the wrong class.
  const std::string first = folder_.Read("shapes/labels/shapes_00001.txt");
  folder_.Write("shapes/labels/shapes_00001.txt",
                first.substr(first.find('\n') + 1));
  const std::string second = folder_.Read("shapes/labels/shapes_00002.txt");
  folder_.Write("shapes/labels/shapes_00002.txt",
                (second.starts_with("circle") ? "square" : "circle") +
                    second.substr(second.find(' ')));
  const Outcome trained = Train({"--epochs", "16"});
  ASSERT_EQ(trained.exit_code, 0) << trained.err;
  const std::string model = "runs/shapes/weights/last.safetensors";

  const Outcome audit =
      Run({"dstrain", "audit", "shapes", "-m", model, "--format", "json"});
  ASSERT_EQ(audit.exit_code, 0) << audit.err;
  EXPECT_THAT(audit.err, Not(HasSubstr("too weak")));
  const nlohmann::json findings = nlohmann::json::parse(audit.out)["findings"];
  ASSERT_GE(findings.size(), 2);
  const auto top = [&](int i) {
    return fmt::format("{} {}", findings[i]["rule"].get<std::string>(),
                       findings[i]["image"].get<std::string>());
  };
  EXPECT_THAT(
      (std::vector{top(0), top(1)}),
      testing::UnorderedElementsAre("object-unlabelled shapes_00001.jpg",
                                    "object-wrong-class shapes_00002.jpg"));
  EXPECT_THAT(folder_.Read("runs/audit/audit.html"),
              HasSubstr("data:image/jpeg"));

  const Outcome tuned =
      Run({"dstrain", "shapes", "--weights", model, "--epochs", "1"});
  EXPECT_THAT(tuned.err,
              HasSubstr("Loaded 100% of the backbone and 100% of the neck"));
  EXPECT_THAT(tuned.err, Not(HasSubstr("mAP50 0.0")));
}

}  // namespace
}  // namespace ds
