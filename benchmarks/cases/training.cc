// Training on the CPU.
#include "base/files.h"
#include "base/text.h"
#include "benchmarks/bench.h"
#include "examples/shapes/shapes.h"

namespace ds {
namespace {

constexpr int kBatch = 8;
constexpr int kSteps = 6;  // In an epoch.

// Records of 640x480 images, as `rec` in the folder that it returns.
absl::StatusOr<std::string> Records(Bench& bench) {
  return bench.Cached("training-shapes", [&](const std::string& folder) {
    RETURN_IF_ERROR(
        WriteShapes(folder + "/shapes", {.format = Format::kVoc,
                                         .count = kBatch * kSteps + 2,
                                         .size = {640, 480},
                                         .val_percent = 4}));
    return bench
        .Time({"dsprep", "voc2rec", "shapes", "-o", "rec"},
              {.max_runs = 1, .folder = folder})
        .status();
  });
}

Command Training(const std::string& data, const Command& more) {
  Command command = {
      "dstrain",
      RepositoryPath("examples/shapes/yolo_v4_tiny.txt"),
      "--device",
      "cpu",
      "--size",
      "416x416",
      "--set",
      fmt::format("training_config.batch_size_per_gpu={}", kBatch),
      "--set",
      "augmentation_config.mosaic_prob=0.5",
      "--set",
      "dataset_config.data_sources[0].tfrecords_path=" + data + "/rec/train-*",
      "--set",
      "dataset_config.validation_data_sources[0].tfrecords_path=" + data +
          "/rec/val-*"};
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

// A cell of the last row of a run's metrics.csv.
absl::StatusOr<double> LastMetric(const std::string& results, int column) {
  ASSIGN_OR_RETURN(std::string table, ReadFile(results + "/metrics.csv"));
  std::ranges::replace(table, ',', ' ');
  return *ParseNumber(SplitFields(SplitLines(table).back()).at(column));
}

// Ours is the second epoch, loader included; the peer is fed from memory.
absl::Status Tiny(Bench& bench) {
  constexpr int kImagesPerSecond = 5;
  ASSIGN_OR_RETURN(const std::string data, Records(bench));
  ASSIGN_OR_RETURN(const std::string results, bench.Scratch("results"));
  RETURN_IF_ERROR(bench
                      .Time(Training(data, {"--epochs", "2", "-r", results}),
                            {.max_runs = 1})
                      .status());
  ASSIGN_OR_RETURN(const double rate, LastMetric(results, kImagesPerSecond));
  for (const auto& [mode, name, target] :
       {std::tuple("default", "PyTorch's defaults", 2.0),
        {"best", "PyTorch at its best", 1.2}}) {
    ASSIGN_OR_RETURN(
        const Timing peer,
        bench.Time(Peer("torch_yolo", {mode, "416", std::to_string(kBatch),
                                       std::to_string(kSteps)}),
                   {.max_runs = 1, .times_itself = true}));
    bench.Compare(
        fmt::format("Train YOLOv4-tiny, {} images of 416x416", kBatch * kSteps),
        {.seconds = kBatch * kSteps / rate}, name, peer, target);
  }
  return absl::OkStatus();
}

// Launch to the end of the first step, as dstrain itself tells it.
absl::Status TimeFirstStep(Bench& bench, const std::string& job,
                           const Command& flags, double limit) {
  ASSIGN_OR_RETURN(const std::string data, Records(bench));
  Command command = {"sh", "-c", R"(start=$(date +%s%N)
      "$@" 2>&1 | { grep -qm1 '^Step 1 ' && echo $(($(date +%s%N) - start))e-9 && cat >/dev/null; })",
                     "sh"};
  for (const std::string& word : Training(data, flags)) command.push_back(word);
  command.insert(command.end(), {"--max-steps", "1"});
  ASSIGN_OR_RETURN(const Timing ours,
                   bench.Time(command, {.max_runs = 2, .times_itself = true}));
  bench.AtMost(job, ours.seconds, limit, " s");
  return absl::OkStatus();
}

absl::Status FirstStep(Bench& bench) {
  RETURN_IF_ERROR(TimeFirstStep(
      bench, "Launch to the end of YOLOv4-tiny's first step", {}, 3));
  // With one image, so that the figure is about building the network.
  return TimeFirstStep(
      bench, "The same for YOLOv4 on ResNet-50, batch 1",
      {"--set", "yolov4_config.arch=resnet", "--set",
       "yolov4_config.nlayers=50", "--set",
       "yolov4_config.small_anchor_shape=\"[(8,8),(8,16),(16,8)]\"", "--set",
       "training_config.batch_size_per_gpu=1"},
      5);
}

const Case kTiny("train/tiny", Tiny);
const Case kFirstStep("train/first-step", FirstStep);

}  // namespace
}  // namespace ds
