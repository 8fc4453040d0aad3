// What a training run keeps resident.
#include <algorithm>
#include <regex>

#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

// Without their tenth for validation, 293.
constexpr PhotoSet kDronePhotos = {325, {4352, 3264}};

Command operator+(Command first, const Command& second) {
  first.append_range(second);
  return first;
}

double Megabytes(const Timing& timing) { return timing.peak_bytes / 1e6; }

// A scratch folder with spec.txt: one of examples/bccd/, from random weights,
// on generated photos.
absl::StatusOr<std::string> SpecFolder(Bench& bench, const std::string& example,
                                       const std::string& training,
                                       const std::string& validation) {
  ASSIGN_OR_RETURN(std::string spec,
                   ReadFile(RepositoryPath("examples/bccd/" + example)));
  spec.erase(spec.find("dataset_config"));
  spec += fmt::format(
      "dataset_config {{\ndata_sources {{ {} }}\n"
      "validation_data_sources {{ {} }}\n",
      training, validation);
  for (const std::string& name : PlanPhotos({}).classes) {
    spec += fmt::format(
        "target_class_mapping {{ key: \"{0}\" value: \"{0}\" }}\n", name);
  }
  ASSIGN_OR_RETURN(std::string folder, bench.Scratch("run"));
  RETURN_IF_ERROR(WriteFile(folder + "/spec.txt", spec + "}\n"));
  return folder;
}

absl::StatusOr<std::string> OnFolders(Bench& bench, const std::string& example,
                                      PhotoSet set) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(set, Format::kKitti));
  const auto source = [&](std::string_view split) {
    return fmt::format(R"(image_directory_path: "{0}/{1}/images" )"
                       R"(label_directory_path: "{0}/{1}/labels")",
                       data, split);
  };
  return SpecFolder(bench, example, source("train"), source("val"));
}

absl::StatusOr<std::string> OnRecords(Bench& bench, PhotoSet set) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(set, Format::kYolo));
  const auto convert = [&](const std::string& folder) {
    return bench
        .Time({"dsprep", "yolo2rec", data, "-o", "rec"},
              {.max_runs = 1, .folder = folder})
        .status();
  };
  ASSIGN_OR_RETURN(
      const std::string records,
      bench.Cached(fmt::format("records-{}", NameOf(data)), convert));
  const auto source = [&](std::string_view split) {
    return fmt::format(R"(tfrecords_path: "{}/rec/{}-*")", records, split);
  };
  return SpecFolder(bench, "yolo_v4_tiny.txt", source("train"), source("val"));
}

const Command kDstrain = {"dstrain", "spec.txt",  "--device",
                          "cpu",     "--weights", "none"};

// Ends the run after its first step, whose time since launch it prints.
const Command kUntilFirstStep = {"sh", "-c", R"(start=$(date +%s%N)
    "$@" 2>log &
    until grep -qs '^Step 1 ' log; do kill -0 $! || exit; sleep 0.01; done
    echo $(($(date +%s%N) - start))e-9; kill $!; wait $!)",
                                 "sh"};
constexpr int kStoppedBySignal = 2;

// The sum of the line "Memory: 1.8 GB for the network, 55.3 MB for ...".
double PlannedMegabytes(const std::string& log) {
  const std::regex part(R"((\S+) ([MG])B (for the|to cache))");
  double sum = 0;
  for (std::sregex_iterator it(log.begin(), log.end(), part), end; it != end;
       ++it)
    sum += std::stod((*it)[1]) * ((*it)[2] == "G" ? 1000 : 1);
  return sum;
}

absl::Status LargePhotos(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string folder,
                   OnFolders(bench, "yolo_v3.txt", kDronePhotos));
  const Command settings = {"augmentation_config.output_width=608",
                            "augmentation_config.output_height=608",
                            "augmentation_config.jitter=0.3",
                            "training_config.batch_size_per_gpu=2",
                            "yolov3_config.arch_conv_blocks=2"};
  ASSIGN_OR_RETURN(const Timing loader,
                   bench.Time(Command{"train_load", "spec.txt"} + settings,
                              {.max_runs = 1, .folder = folder}));
  bench.AtMost(fmt::format("Loader's process, two epochs on {} photos of {}",
                           Trim(loader.output), ToString(kDronePhotos.size)),
               Megabytes(loader), 500, " MB");

  Command training = kUntilFirstStep + kDstrain;
  for (const std::string& setting : settings)
    training = training + Command{"--set", setting};
  ASSIGN_OR_RETURN(const Timing run,
                   bench.Time(training, {.max_runs = 1,
                                         .exit_code = kStoppedBySignal,
                                         .folder = folder}));
  ASSIGN_OR_RETURN(const std::string log, ReadFile(folder + "/log"));
  ASSIGN_OR_RETURN(const Timing idle,
                   bench.Time({"dstrain", "--version"}, {.max_runs = 1}));
  bench.AtMost("YOLOv3 ResNet-18 on them at 608x608, batch 2, against its plan",
               Megabytes(run) - Megabytes(idle), PlannedMegabytes(log), " MB");
  return absl::OkStatus();
}

absl::Status FiftyEpochs(Bench& bench) {
  constexpr int kPeakColumn = 7;
  ASSIGN_OR_RETURN(const std::string folder,
                   OnFolders(bench, "yolo_v4_tiny.txt", {18, {640, 480}}));
  RETURN_IF_ERROR(
      bench
          .Time(kDstrain + Command{"--size", "96x64", "--epochs", "50", "--set",
                                   "training_config.checkpoint_interval=1"},
                {.max_runs = 1, .folder = folder})
          .status());
  ASSIGN_OR_RETURN(std::string table,
                   ReadFile(folder + "/runs/spec/metrics.csv"));
  std::ranges::replace(table, ',', ' ');
  const auto peak_after = [&](int epoch) {
    return *ParseNumber(
        SplitFields(SplitLines(table).at(epoch)).at(kPeakColumn));
  };
  bench.AtMost(
      fmt::format("Growth from {:.0f} MB, epoch 2 to 50, each validated",
                  peak_after(2)),
      100 * (peak_after(50) / peak_after(2) - 1), 3, "%");
  return absl::OkStatus();
}

absl::Status ManyImages(Bench& bench) {
  std::vector<Timing> starts;
  const PhotoSet fewer = {kSmallPhotos.count / 10, kSmallPhotos.size};
  for (const PhotoSet& set : {fewer, kSmallPhotos}) {
    ASSIGN_OR_RETURN(const std::string folder, OnRecords(bench, set));
    ASSIGN_OR_RETURN(
        starts.emplace_back(),
        bench.Time(kUntilFirstStep + kDstrain, {.max_runs = 1,
                                                .exit_code = kStoppedBySignal,
                                                .times_itself = true,
                                                .folder = folder}));
  }
  const int count = bench.Scaled(kSmallPhotos.count);
  bench.AtMost(fmt::format("Launch to the end of the first step, {} records",
                           WithCommas(count)),
               starts[1].seconds, 5, " s");
  bench.AtMost("Their index, for each image",
               1e3 * (Megabytes(starts[1]) - Megabytes(starts[0])) /
                   (count - bench.Scaled(fewer.count)),
               2, " kB");
  return absl::OkStatus();
}

// An epoch of two batches, with its checkpoint and its validation.
absl::Status AgainstUltralytics(Bench& bench) {
  constexpr PhotoSet kSet = {36, {640, 480}};
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kSet, Format::kYolo));
  ASSIGN_OR_RETURN(
      const Timing peer,
      bench.Time(Peer("ultralytics_epoch", {data + "/data.yaml", "416", "16"}),
                 {.max_runs = 1}));
  ASSIGN_OR_RETURN(const std::string folder,
                   OnFolders(bench, "yolo_v4_tiny.txt", kSet));
  ASSIGN_OR_RETURN(
      const Timing ours,
      bench.Time(
          kDstrain + Command{"--size", "416x416", "--epochs", "1", "--set",
                             "training_config.batch_size_per_gpu=16"},
          {.max_runs = 1, .folder = folder}));
  bench.AtMost(fmt::format("YOLOv4-tiny at 416x416, batch 16; Ultralytics' "
                           "YOLO11n takes {:.0f} MB",
                           Megabytes(peer)),
               Megabytes(ours), Megabytes(peer) / 2, " MB");
  return absl::OkStatus();
}

const Case kLargePhotosCase("memory/large-photos", LargePhotos);
const Case kFiftyEpochs("memory/fifty-epochs", FiftyEpochs);
const Case kManyImages("memory/many-images", ManyImages);
const Case kAgainstUltralytics("memory/ultralytics", AgainstUltralytics);

}  // namespace
}  // namespace ds
