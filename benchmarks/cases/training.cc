// Training beside PyTorch, on the CPU and on a card.
#include "base/console.h"
#include "base/files.h"
#include "base/text.h"
#include "benchmarks/bench.h"
#include "examples/shapes/shapes.h"

namespace ds {
namespace {

struct Detector {
  const char* name;
  const char* spec;  // In examples/bccd/.
  double mosaic;
};

constexpr Detector kTiny = {"YOLOv4-tiny", "yolo_v4_tiny.txt", 0.5};
constexpr std::array<Detector, 3> kOnResNet = {{
    {"DetectNet_v2, ResNet-18", "detectnet_v2.txt", 0},
    {"YOLOv3, ResNet-18", "yolo_v3.txt", 0},
    {"YOLOv4, ResNet-18", "yolo_v4.txt", 0.5},
}};

struct Job {
  Detector detector;
  int side;
  int batch;
  int steps;  // In an epoch.
  std::string_view device = "cpu";

  int Images() const { return batch * steps; }
  std::string Name() const {
    return fmt::format("Train {0} on {1}, {2}x{2}, batch {3}", detector.name,
                       device == "cpu" ? "the CPU" : "a GPU", side, batch);
  }
};

constexpr Job kTinyOnCpu = {kTiny, 416, 8, 6};

// A way of torch_train.py.
struct Rival {
  const char* way;
  const char* name;
  double target = 0;
};

// A folder with `count` training images of 640x480, as `shapes` and as `rec`.
// The records have the classes that the specs expect.
absl::StatusOr<std::string> Shapes(Bench& bench, int count) {
  const auto make = [&](const std::string& folder) {
    RETURN_IF_ERROR(WriteShapes(folder + "/shapes", {.format = Format::kYolo,
                                                     .count = count * 5 / 4,
                                                     .size = {640, 480},
                                                     .val_percent = 20}));
    return bench
        .Time({"dsprep", "yolo2rec", "shapes", "-o", "rec", "--map",
               "circle=Platelets", "--map", "square=RBC", "--map",
               "triangle=WBC"},
              {.max_runs = 1, .folder = folder})
        .status();
  };
  return bench.Cached(fmt::format("training-shapes-{}", count), make);
}

Command Training(const Job& job, const std::string& data, const Command& more) {
  const std::string spec = job.detector.spec;
  Command command = {"dstrain",   RepositoryPath("examples/bccd/" + spec),
                     "--device",  std::string(job.device),
                     "--size",    fmt::format("{0}x{0}", job.side),
                     "--weights", "none"};
  const auto set = [&](const std::string& field, const auto& value) {
    command.insert(command.end(),
                   {"--set", fmt::format("{}={}", field, value)});
  };
  set("training_config.batch_size_per_gpu", job.batch);
  if (job.detector.mosaic > 0)
    set("augmentation_config.mosaic_prob", job.detector.mosaic);
  set("dataset_config.data_sources[0].tfrecords_path", data + "/rec/train-*");
  set(spec.starts_with("yolo")
          ? "dataset_config.validation_data_sources[0].tfrecords_path"
          : "dataset_config.validation_data_source.tfrecords_path",
      data + "/rec/val-*");
  command.append_range(more);
  return command;
}

enum Metric { kImagesPerSecond = 5, kDataWaitShare = 6 };

// A cell of the last row of a run's metrics.csv.
absl::StatusOr<double> LastMetric(const std::string& results, Metric column) {
  ASSIGN_OR_RETURN(std::string table, ReadFile(results + "/metrics.csv"));
  std::ranges::replace(table, ',', ' ');
  return *ParseNumber(SplitFields(SplitLines(table).back()).at(column));
}

// Times are for an image. Ours is from the second epoch, loader included.
absl::Status Race(Bench& bench, const Job& job,
                  const std::vector<Rival>& rivals) {
  ASSIGN_OR_RETURN(const std::string data, Shapes(bench, job.Images()));
  ASSIGN_OR_RETURN(const std::string results, bench.Scratch("results"));
  RETURN_IF_ERROR(
      bench
          .Time(Training(job, data, {"--epochs", "2", "-r", results}),
                {.max_runs = 1})
          .status());
  ASSIGN_OR_RETURN(const double rate, LastMetric(results, kImagesPerSecond));

  Command peer = Peer("torch_train",
                      {results + "/weights/last.safetensors", data + "/shapes",
                       std::string(job.device), std::to_string(job.batch),
                       std::to_string(std::min(job.steps, 100)),
                       std::to_string(job.detector.mosaic)});
  for (const Rival& rival : rivals) peer.emplace_back(rival.way);
  ASSIGN_OR_RETURN(const Timing theirs, bench.Time(peer, {.max_runs = 1}));
  const std::vector<std::string_view> times = SplitLines(theirs.output);
  for (size_t i = 0; i < rivals.size(); ++i) {
    // For 1000 images, so that a card's times have digits.
    bench.Compare(
        job.Name() + ", 1000 images", {.seconds = 1000 / rate}, rivals[i].name,
        {.seconds = 1000 * ParseNumber(times.at(i)).value()}, rivals[i].target);
  }
  if (job.device == "cpu") return absl::OkStatus();
  ASSIGN_OR_RETURN(const double waiting, LastMetric(results, kDataWaitShare));
  bench.AtMost(job.Name() + ": time spent waiting for data", 100 * waiting, 3,
               "%");
  return absl::OkStatus();
}

constexpr Rival kWithSum = {"sum", "The same, with a sum for a loss"};

// PyTorch's defaults have a target only where they pass over bfloat16.
std::vector<Rival> CpuRivals() {
  std::vector<Rival> rivals = {
      {"memory", "PyTorch at its best, fed from memory", 1.2}, kWithSum};
  if (ReadFile("/proc/cpuinfo").value_or("").contains("avx512_bf16"))
    rivals.push_back({"default", "PyTorch's defaults", 2});
  return rivals;
}

absl::Status Tiny(Bench& bench) { return Race(bench, kTinyOnCpu, CpuRivals()); }

template <int kIndex>
absl::Status OnResNet(Bench& bench) {
  return Race(bench, {kOnResNet[kIndex], 256, 4, 3}, CpuRivals());
}

constexpr Rival kWithLoader = {"loader", "Eager PyTorch, AMP, DataLoader"};
constexpr Rival kFromMemory = {"memory",
                               "Eager PyTorch, AMP, fed from device memory"};
constexpr Rival kCompiled = {"compiled",
                             "torch.compile, fed from device memory"};

Rival Aiming(Rival rival, double target) {
  return {rival.way, rival.name, target};
}

// Steps come in tens: the host looks at the card every tenth, so the epoch's
// time ends when the card's work does.
absl::Status OnGpu(Bench& bench) {
  constexpr int kImages = 1920;
  for (const int batch : {8, 64}) {
    RETURN_IF_ERROR(
        Race(bench, {kTiny, 416, batch, kImages / batch, "cuda"},
             {Aiming(kWithLoader, 3), Aiming(kFromMemory, batch == 8 ? 2 : 0),
              kWithSum, kCompiled}));
  }
  for (const Detector& detector : kOnResNet) {
    RETURN_IF_ERROR(Race(bench, {detector, 416, 8, kImages / 8, "cuda"},
                         {Aiming(kWithLoader, 2), kFromMemory, kWithSum}));
  }
  return absl::OkStatus();
}

// Shows, where there is no card, that what OnGpu runs is in working order.
absl::Status RehearseGpu(Bench& bench) {
  return Race(bench, {kTiny, 96, 2, 2},
              {{"loader", "Rehearsal: with a DataLoader"},
               {"compiled", "Rehearsal: traced by torch.compile"}});
}

// Launch to the end of the first step, as dstrain itself tells it.
absl::Status TimeFirstStep(Bench& bench, const std::string& job,
                           const Command& flags, double limit) {
  ASSIGN_OR_RETURN(const std::string data, Shapes(bench, kTinyOnCpu.Images()));
  Command command = {"sh", "-c", R"(start=$(date +%s%N)
      "$@" 2>&1 | { grep -qm1 '^Step 1 ' && echo $(($(date +%s%N) - start))e-9 && cat >/dev/null; })",
                     "sh"};
  for (const std::string& word : Training(kTinyOnCpu, data, flags))
    command.push_back(word);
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

const Case kTinyCase("train/tiny", Tiny);
const Case kDetectNet("train/detectnet-v2", OnResNet<0>);
const Case kYoloV3("train/yolo-v3", OnResNet<1>);
const Case kYoloV4("train/yolo-v4", OnResNet<2>);
const Case kFirstStep("train/first-step", FirstStep);
const Case kOnGpu("train/gpu", OnGpu, Case::kOnlyByName);
const Case kRehearseGpu("train/gpu-rehearsal", RehearseGpu, Case::kOnlyByName);

}  // namespace
}  // namespace ds
