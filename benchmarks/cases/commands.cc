// Each command of dsprep and dslint, on ten photos and on many.
#include <filesystem>

#include "base/files.h"
#include "base/output_file.h"
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

constexpr PhotoSet kThousandPhotos = {1000, kPhotos.size};

// In these, DATA stands for the dataset's folder.
struct Job {
  std::string name;
  Format format;
  Command command;
};

const std::vector<Job>& Jobs() {
  using enum Format;
  static const std::vector<Job> jobs = {
      {"dsprep kitti2rec",
       kKitti,
       {"dsprep", "kitti2rec", "DATA", "-o", "out"}},
      {"dsprep voc2rec", kVoc, {"dsprep", "voc2rec", "DATA", "-o", "out"}},
      {"dsprep yolo2rec", kYolo, {"dsprep", "yolo2rec", "DATA", "-o", "out"}},
      {"dsprep coco2rec", kCoco, {"dsprep", "coco2rec", "DATA", "-o", "out"}},
      {"dsprep dataset_convert",
       kKitti,
       {"dsprep", "dataset_convert", "-d", "convert.txt", "-o", "out/train"}},
      {"dsprep convert --to yolo",
       kVoc,
       {"dsprep", "convert", "DATA", "-o", "out", "--to", "yolo"}},
      {"dsprep resize",
       kVoc,
       {"dsprep", "resize", "DATA", "-o", "out", "--size", "608x608"}},
      {"dsprep stats", kVoc, {"dsprep", "stats", "DATA"}},
      {"dsprep anchors",
       kVoc,
       {"dsprep", "anchors", "DATA", "--size", "416x416"}},
      {"dsprep preview", kVoc, {"dsprep", "preview", "DATA"}},
      {"dslint", kVoc, {"dslint", "DATA"}},
      {"dslint --deep", kVoc, {"dslint", "--deep", "DATA"}},
      {"dslint --report", kVoc, {"dslint", "DATA", "--report", "report.html"}},
  };
  return jobs;
}

absl::StatusOr<Timing> TimeJob(const Bench& bench, const Job& job,
                               const std::string& data) {
  ASSIGN_OR_RETURN(const std::string folder, bench.Scratch("command"));
  RETURN_IF_ERROR(
      WriteFile(folder + "/convert.txt", fmt::format(R"(kitti_config {{
  root_directory_path: "{}/train"
  image_dir_name: "images" label_dir_name: "labels" image_extension: ".jpg"
  partition_mode: "random" num_partitions: 2 val_split: 20 num_shards: 2
}})",
                                                     data)));
  Command command = job.command;
  std::ranges::replace(command, std::string("DATA"), data);
  return bench.Time(command,
                    {.seconds = 0.5, .folder = folder, .before_each_run = [&] {
                       std::filesystem::remove_all(folder + "/out");
                       return absl::OkStatus();
                     }});
}

absl::Status Small(Bench& bench) {
  for (const Job& job : Jobs()) {
    ASSIGN_OR_RETURN(const std::string data, bench.TenPhotos(job.format));
    ASSIGN_OR_RETURN(const Timing ours, TimeJob(bench, job, data));
    bench.AtMost(job.name + ", ten photos", 1000 * ours.seconds, 50, " ms");
  }
  return absl::OkStatus();
}

absl::Status Large(Bench& bench) {
  for (const Job& job : Jobs()) {
    ASSIGN_OR_RETURN(const std::string data,
                     bench.Data(kThousandPhotos, job.format));
    ASSIGN_OR_RETURN(const Timing ours, TimeJob(bench, job, data));
    bench.Report(
        fmt::format("{}, {}", job.name,
                    Counted(bench.Scaled(kThousandPhotos.count), "photo")),
        ours);
  }
  return absl::OkStatus();
}

// Every label file repeats a row, which a safe fix removes.
absl::Status TimeFix(Bench& bench, const std::string& data,
                     const std::string& photos) {
  constexpr char kSpoil[] =
      R"(cp -al "$0" data && sed -i 1p data/*/labels/*.txt)";
  ASSIGN_OR_RETURN(const std::string folder, bench.Scratch("fix"));
  RETURN_IF_ERROR(
      bench.Time({"sh", "-c", kSpoil, data}, {.max_runs = 1, .folder = folder})
          .status());
  ASSIGN_OR_RETURN(const Timing ours,
                   bench.Time({"dslint", "--fix", "data"},
                              {.max_runs = 1, .folder = folder}));
  const std::string label = "/train/labels/photo_000000.txt";
  if (ReadFile(folder + "/data" + label) != ReadFile(data + label))
    return CannotRun("dslint --fix left {} as it was", label);
  bench.Report("dslint --fix, a fault in each of " + photos, ours);
  return absl::OkStatus();
}

absl::Status Fix(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string few, bench.TenPhotos(Format::kYolo));
  RETURN_IF_ERROR(TimeFix(bench, few, "ten photos"));
  ASSIGN_OR_RETURN(const std::string many,
                   bench.Data(kThousandPhotos, Format::kYolo));
  return TimeFix(bench, many,
                 Counted(bench.Scaled(kThousandPhotos.count), "photo"));
}

// Both sides get the folder of VOC labels alone. Only ours lints, and waits for
// the disk.
absl::Status CompareOnLabels(Bench& bench, const std::string& job, Command ours,
                             const std::string& peer_name,
                             const std::string& peer, Command arguments,
                             double target) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kPhotos));
  ours.push_back(data + "/Annotations");
  arguments.push_back(ours.back());
  ASSIGN_OR_RETURN(const Timing our_time,
                   bench.Time(ours, {.keeps_files = true}));
  ASSIGN_OR_RETURN(const Timing peer_time,
                   bench.Time(Peer(peer, arguments), {.keeps_files = true}));
  bench.Compare(job + ", " + Counted(bench.Scaled(kPhotos.count), "image"),
                our_time, peer_name, peer_time, target);
  return absl::OkStatus();
}

Command ConvertTo(const std::string& format) {
  return {"dsprep", "convert", "-o", "out", "--to", format, "--labels-only"};
}

absl::Status VocToYolo(Bench& bench) {
  return CompareOnLabels(bench, "VOC to YOLO", ConvertTo("yolo"), "globox",
                         "globox_labels", {"yolo"}, 20);
}

absl::Status VocToCoco(Bench& bench) {
  return CompareOnLabels(bench, "VOC to COCO", ConvertTo("coco"), "globox",
                         "globox_labels", {"coco"}, 2);
}

absl::Status Statistics(Bench& bench) {
  return CompareOnLabels(bench, "Statistics of VOC", {"dsprep", "stats"},
                         "globox", "globox_labels", {"stats"}, 2);
}

absl::Status Anchors(Bench& bench) {
  return CompareOnLabels(bench, "Nine anchors",
                         {"dsprep", "anchors", "--size", "416x416"},
                         "SciPy's k-means", "scipy_anchors", {"416"}, 2);
}

const Case kSmall("commands/small", Small);
const Case kLarge("commands/large", Large);
const Case kFix("lint/fix", Fix);
const Case kVocToYolo("prep/voc-to-yolo", VocToYolo);
const Case kVocToCoco("prep/voc-to-coco", VocToCoco);
const Case kStatistics("prep/stats", Statistics);
const Case kAnchors("prep/anchors", Anchors);

}  // namespace
}  // namespace ds
