// A folder with a spec and a few small drawn images, for the real dstrain.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "examples/shapes/shapes.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"
#include "train/detectors/detector.h"
#include "train/network/model_file.h"
#include "validate/training_input.h"

namespace ds {

using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
  first.append_range(second);
  return first;
}

class SmallRun : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(WriteShapes(folder_ / "data",
                          {.count = 8, .size = {96, 64}, .max_shapes = 2}));
    ASSERT_OK_AND_ASSIGN(
        std::string spec,
        ReadFile(SourcePath("examples/shapes/yolo_v4_tiny.txt")));
    const std::string folders =
        R"(image_directory_path: "data/images" label_directory_path: "data/labels")";
    ASSERT_OK(WriteShapes(folder_ / "other",
                          {.count = 2, .size = {96, 64}, .seed = 1}));
    spec = Replaced(spec, R"(tfrecords_path: "rec/train-*")", folders);
    spec = Replaced(
        spec, R"(tfrecords_path: "rec/val-*")",
        R"(image_directory_path: "other/images" label_directory_path: "other/labels")");
    spec = Replaced(spec, "batch_size_per_gpu: 16", "batch_size_per_gpu: 4");
    spec = Replaced(spec, "num_epochs: 12", "num_epochs: 3");
    spec = Replaced(spec, "checkpoint_interval: 4", "checkpoint_interval: 2");
    spec = Replaced(spec, "output_height: 96", "output_height: 64");
    spec = Replaced(spec, "output_width: 128", "output_width: 96");
    folder_.Write("spec.txt", spec);
  }

  void EditSpec(std::string_view old_part, std::string_view new_part) const {
    folder_.Write("spec.txt",
                  Replaced(folder_.Read("spec.txt"), old_part, new_part));
  }

  // The spec's network at an eighth of its widths, whose steps and checkpoints
  // take milliseconds. It counts as backbone throughout, so that freeze_bn
  // reaches every batch norm.
  void WriteThinNetwork() const {
    ASSERT_OK_AND_ASSIGN(const Experiment experiment,
                         LoadExperiment({folder_ / "spec.txt"}));
    Model thin = NewModel(experiment);
    Weights priors;
    for (NodeId id = 1; id < std::ssize(thin.graph.nodes); ++id) {
      Node& node = thin.graph.nodes[id];
      if (std::ranges::contains(thin.graph.outputs, id)) {
        priors.insert(thin.weights.extract(WeightName(node, Role::kBias)));
        continue;
      }
      node.channels /= 8;
      node.first_channel /= 8;
      node.block = 0;
    }
    priors.merge(RandomWeights(thin.graph, 1));
    thin.weights = std::move(priors);
    ASSERT_OK(SaveModel(folder_ / "thin.safetensors", thin));
  }

  // For a YOLO spec.
  void UseThinNetwork() const {
    WriteThinNetwork();
    EditSpec("training_config {",
             R"(training_config { pruned_model_path: "thin.safetensors")");
  }

  // `launcher` comes before dstrain's name.
  Outcome Train(const Words& flags = {}, const Words& launcher = {}) const {
    return RunProgram(
        launcher + Words{"dstrain", "spec.txt", "--device", "cpu"} + flags,
        folder_.path());
  }

  std::string LastStatus(const std::string& results) const {
    const std::string lines = folder_.Read(results + "/status.json");
    return lines.empty() ? "" : std::string(SplitLines(lines).back());
  }

  // The given columns of metrics.csv, a line a row.
  std::string Metrics(const std::string& results,
                      const std::vector<int>& columns) const {
    std::string table = folder_.Read(results + "/metrics.csv");
    std::string picked;
    for (const std::string_view row : SplitLines(table)) {
      std::vector<std::string> cells(1);
      for (const char c : row)
        c == ',' ? void(cells.emplace_back()) : cells.back().push_back(c);
      for (const int column : columns) picked += cells.at(column) + " ";
      picked += "\n";
    }
    return picked;
  }

  void ExpectSameRun(const std::string& one, const std::string& other) const {
    for (const std::string name :
         {"/weights/last.safetensors", "/weights/best.safetensors"}) {
      EXPECT_TRUE(folder_.Read(one + name) == folder_.Read(other + name))
          << name;
    }
    EXPECT_EQ(Metrics(one, {0, 1, 3, 4, 8, 9}),
              Metrics(other, {0, 1, 3, 4, 8, 9}));
  }

  TempFolder folder_;
};

}  // namespace ds
