// dslint beside its peers, and at the sizes where a rule could turn quadratic.
#include "base/output_file.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "benchmarks/bench.h"
#include "formats/image/image.h"

namespace ds {
namespace {

std::string Photos(const Bench& bench, const PhotoSet& set) {
  return Counted(bench.Scaled(set.count), "photo");
}

absl::Status Scan(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kPhotos, Format::kYolo));
  ASSIGN_OR_RETURN(const Timing ours, bench.Time({"dslint", data}));
  ASSIGN_OR_RETURN(
      const Timing peer,
      bench.Time(Peer("ultralytics_scan", {data}), {.times_itself = true}));
  bench.Compare("dslint, " + Photos(bench, kPhotos), ours, "Ultralytics' scan",
                peer, 10);
  return absl::OkStatus();
}

absl::Status Deep(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string data, bench.Data(kPhotos, Format::kYolo));
  ASSIGN_OR_RETURN(const Timing ours, bench.Time({"dslint", "--deep", data}));
  ASSIGN_OR_RETURN(
      const Timing peer,
      bench.Time(Peer("cleanvision_scan", {data}), {.times_itself = true}));
  bench.Compare("dslint --deep, " + Photos(bench, kPhotos), ours, "CleanVision",
                peer, 20);
  return absl::OkStatus();
}

absl::Status SmallSpec(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string folder, bench.Scratch("spec"));
  RETURN_IF_ERROR(WritePhotos({10, kPhotos.size}, Format::kKitti, folder));
  std::string spec = R"(
yolov4_config {
  big_anchor_shape: "[(260, 170), (170, 260), (300, 300)]"
  mid_anchor_shape: "[(60, 60), (130, 80), (80, 130)]"
  arch: "cspdarknet_tiny"
  box_matching_iou: 0.25
  matching_neutral_box_iou: 0.5
  loss_loc_weight: 1 loss_neg_obj_weights: 1 loss_class_weights: 1
}
training_config {
  batch_size_per_gpu: 2 num_epochs: 10 checkpoint_interval: 5
  learning_rate { soft_start_cosine_annealing_schedule {
    min_learning_rate: 1e-6 max_learning_rate: 1e-3 soft_start: 0.3 } }
  regularizer { type: L2 weight: 3e-5 }
  optimizer { adam { epsilon: 1e-7 beta1: 0.9 beta2: 0.999 } }
}
eval_config { batch_size: 2 matching_iou_threshold: 0.5 }
nms_config { confidence_threshold: 0.001 clustering_iou_threshold: 0.5 top_k: 200 }
augmentation_config {
  saturation: 1.5 exposure: 1.5 output_width: 416 output_height: 416 output_channel: 3
}
dataset_config {
  data_sources { image_directory_path: "train/images" label_directory_path: "train/labels" }
  validation_data_sources { image_directory_path: "val/images" label_directory_path: "val/labels" }
)";
  for (const std::string& name : PlanPhotos({}).classes) {
    spec += fmt::format(
        "  target_class_mapping {{ key: \"{}\" value: \"thing\" }}\n", name);
  }
  spec += "}\n";
  RETURN_IF_ERROR(WriteFile(folder + "/spec.txt", spec));
  ASSIGN_OR_RETURN(
      const Timing ours,
      bench.Time({"dslint", folder + "/spec.txt"}, {.max_runs = 20}));
  bench.AtMost("dslint, a spec with ten photos", 1000 * ours.seconds, 50,
               " ms");
  return absl::OkStatus();
}

absl::Status Scale(Bench& bench) {
  const PhotoSet tenth = {kSmallPhotos.count / 10, kSmallPhotos.size};
  ASSIGN_OR_RETURN(const std::string few, bench.Data(tenth, Format::kYolo));
  ASSIGN_OR_RETURN(const std::string many,
                   bench.Data(kSmallPhotos, Format::kYolo));
  ASSIGN_OR_RETURN(const Timing small, bench.Time({"dslint", few}));
  // The first run may find the files gone from the page cache.
  ASSIGN_OR_RETURN(const Timing large,
                   bench.Time({"dslint", many}, {.seconds = 10}));
  const std::string job = "dslint, " + Photos(bench, kSmallPhotos);
  bench.AtMost(job + ", against a tenth of them", large.seconds / small.seconds,
               11, "x");
  bench.AtMost(job + ", memory", large.peak_bytes / 1e6, 300, " MB");
  return absl::OkStatus();
}

absl::Status Hook(Bench& bench) {
  ASSIGN_OR_RETURN(const std::string data,
                   bench.Data(kSmallPhotos, Format::kYolo));
  // Packing spares 200,000 loose objects. The edit replaces a link to the
  // cache.
  constexpr char kScript[] = R"(cp -al "$0"/. .
      git init -q
      git -c core.bigFileThreshold=1 -c core.compression=0 add .
      git -c user.name=bench -c user.email=bench@example.org -c gc.auto=0 commit -qm Start
      sed -i '$a0 0.5 0.5 0.25 0.25' train/labels/photo_000000.txt
      git add train/labels/photo_000000.txt)";
  ASSIGN_OR_RETURN(const std::string folder,
                   bench.Cached(fmt::format("hook-{}", NameOf(data)),
                                [&](const std::string& empty) {
                                  RETURN_IF_ERROR(MakeFolders(empty));
                                  return bench
                                      .Time({"sh", "-ec", kScript, data},
                                            {.max_runs = 1, .folder = empty})
                                      .status();
                                }));
  ASSIGN_OR_RETURN(
      const Timing ours,
      bench.Time({"dslint", "--staged"}, {.seconds = 10, .folder = folder}));
  bench.AtMost(
      "dslint --staged, one label among " + Photos(bench, kSmallPhotos),
      ours.seconds, 2, " s");
  return absl::OkStatus();
}

// Copies of one picture that differ in their last bytes, so that nothing but
// the search for near copies can tell; and one image with as many boxes.
absl::StatusOr<Timing> TimeWorstCase(const Bench& bench, int count) {
  ASSIGN_OR_RETURN(const std::string folder,
                   bench.Scratch(fmt::format("alike-{}", count)));
  ASSIGN_OR_RETURN(
      const std::string jpeg,
      EncodeJpeg(DrawPhoto(PlanPhotos({1, kSmallPhotos.size}).samples[0])));
  Random random({1});
  std::string crowd;
  for (int i = 0; i < count; ++i) {
    crowd +=
        fmt::format("0 {:.4f} {:.4f} 0.5 0.5\n", random.Uniform(0.25, 0.75),
                    random.Uniform(0.25, 0.75));
  }
  RETURN_IF_ERROR(
      WriteFile(folder + "/data.yaml", "train: train\nval: val\nnames: [a]\n"));
  for (int i = 0; i < count; ++i) {
    const std::string split = folder + (i % 5 == 4 ? "/val" : "/train");
    RETURN_IF_ERROR(MakeFolders(split));
    RETURN_IF_ERROR(WriteFile(fmt::format("{}/{}.jpg", split, i),
                              jpeg + std::to_string(i)));
    RETURN_IF_ERROR(WriteFile(fmt::format("{}/{}.txt", split, i),
                              i == 0 ? crowd : "0 0.5 0.5 0.2 0.2\n"));
  }
  return bench.Time({"dslint", "--deep", folder});
}

absl::Status WorstCase(Bench& bench) {
  const int count = bench.Scaled(10'000);
  ASSIGN_OR_RETURN(const Timing small, TimeWorstCase(bench, count / 10));
  ASSIGN_OR_RETURN(const Timing large, TimeWorstCase(bench, count));
  bench.AtMost(fmt::format("dslint --deep, {0} photos alike and one with {0} "
                           "boxes, against a tenth",
                           WithCommas(count)),
               large.seconds / small.seconds, 11, "x");
  return absl::OkStatus();
}

const Case kScan("lint/scan", Scan);
const Case kDeep("lint/deep", Deep);
const Case kSmallSpec("lint/spec", SmallSpec);
const Case kScale("lint/scale", Scale);
const Case kHook("lint/hook", Hook);
const Case kWorstCase("lint/worst-case", WorstCase);

}  // namespace
}  // namespace ds
