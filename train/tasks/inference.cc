#include "train/tasks/inference.h"

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "base/files.h"
#include "base/folders.h"
#include "base/paths.h"
#include "base/shell.h"
#include "base/text.h"
#include "formats/image/probe.h"
#include "formats/open_dataset.h"
#include "formats/status_log.h"
#include "train/choose/source_request.h"
#include "train/compute/device.h"
#include "train/detectors/detector.h"
#include "train/report/pictures.h"
#include "train/report/prediction_files.h"
#include "train/run/predict.h"
#include "train/tasks/trained_model.h"

namespace ds {
namespace {

constexpr float kDefaultThreshold = 0.3;
constexpr char kDefaultResults[] = "runs/inference";

// A model, and what is to become of its detections.
struct Job {
  Model model;
  std::vector<InferenceClass> classes;  // One for each of the model's.
  bool draw_images = true;
  bool write_labels = true;
  int line_width = 0;
};

absl::StatusOr<Job> JobOfInferenceSpec(const InferenceOptions& options) {
  ASSIGN_OR_RETURN(const Inference spec, LoadInference(options.spec));
  const std::string& path =
      options.model_path.empty() ? spec.model_path : options.model_path;
  if (path.empty()) {
    return WithHint(BadInput({options.spec.path}, "the spec names no model"),
                    "name one with -m");
  }
  ASSIGN_OR_RETURN(Model model, OpenModelWith(path, spec, options.spec.path));
  return Job{std::move(model), spec.classes, spec.draw_images,
             spec.write_labels, spec.line_width};
}

bool HasInferenceSpec(const InferenceOptions& options) {
  return !options.spec.path.empty() && IsInferenceSpec(options.spec.path);
}

absl::StatusOr<Job> OpenJob(const InferenceOptions& options) {
  if (HasInferenceSpec(options)) return JobOfInferenceSpec(options);
  if (options.model_path.empty()) {
    return WithHint(CannotRun("there is no model to run"), "name one with -m");
  }
  Job job;
  ASSIGN_OR_RETURN(job.model, OpenModelWith(options.model_path, options.spec));
  for (const std::string& name : job.model.classes) {
    job.classes.push_back({.name = name, .output_name = name});
  }
  return job;
}

// Returns the lowest score to keep. Weaker candidates suppress no stronger one,
// so NMS is spared them.
absl::StatusOr<float> SettleThreshold(std::optional<float> asked,
                                      Model& model) {
  if (std::holds_alternative<DetectNetConfig>(model.detector)) {
    return asked.value_or(0);
  }
  const float threshold = asked.value_or(kDefaultThreshold);
  if (std::isnan(threshold) || threshold < 0 || threshold > 1) {
    return WithHint(CannotRun("{} is not a score", threshold),
                    "give -t a number from 0 to 1, such as 0.5");
  }
  std::visit(
      [&]<typename Config>(Config& config) {
        if constexpr (EndsInNms<Config>) {
          config.score_threshold =
              std::max(std::nextafter(threshold, 0.f),
                       asked ? 0.f : config.score_threshold);
        }
      },
      model.detector);
  return threshold;
}

constexpr char kNameImages[] = "name an image, or a folder of them, with -i";

// For a folder without images of its own, or the index file of a dataset.
absl::Status NoImages(const std::string& source) {
  const bool is_file = IsFile(source);
  const absl::Status failure =
      is_file ? BadInput({source}, "this is not an image")
              : BadInput({source}, "the folder holds no images");
  const std::vector<std::string> below =
      Folders()
          .Walk(is_file ? FolderOf(source) : std::string_view(source))
          .value_or(std::vector<std::string>());
  const auto image = std::ranges::find_if(
      below, [](const std::string& path) { return IsImageName(path); });
  if (image == below.end()) return WithHint(failure, kNameImages);
  return WithHint(
      failure,
      fmt::format("subfolders are not read: name one, as in -i {}; `dstrain "
                  "evaluate` takes a whole dataset",
                  ShellQuoted(FolderOf(AbsolutePath(*image)))));
}

absl::StatusOr<Dataset> ListImages(const std::string& source) {
  Dataset dataset = {.root = source};
  const auto add = [&](const std::string& path) {
    dataset.samples.push_back(
        {.name = std::string(NameOf(path)), .image = {path}});
  };
  if (IsFile(source)) {
    if (IsSource(source)) return NoImages(source);
    add(source);
    return dataset;
  }
  Folders folders;
  const auto& entries = folders.List(source);
  if (!entries.ok()) return WithHint(entries.status(), kNameImages);
  for (const FolderEntry& entry : *entries) {
    if (!entry.is_folder && !entry.name.starts_with('.') &&
        IsImageName(entry.name)) {
      add(JoinPath(source, entry.name));
    }
  }
  if (dataset.samples.empty()) return NoImages(source);
  return dataset;
}

absl::StatusOr<Dataset> OpenImages(const InferenceOptions& options) {
  ASSIGN_OR_RETURN(Dataset dataset, ListImages(options.images));
  ProbeImages(dataset);
  for (const Problem& problem : dataset.problems) {
    fmt::print(stderr, "{}\n", Describe(problem.status));
    dataset.samples[problem.sample].header.reset();
  }
  dataset.problems.clear();
  const auto bad = static_cast<int64_t>(std::erase_if(
      dataset.samples, [](const Sample& sample) { return !sample.header; }));
  if (bad == 0) return dataset;
  absl::Status failure =
      BadInput({options.images}, "{} cannot be read", Counted(bad, "image"));
  if (dataset.samples.empty()) {
    return WithHint(failure,
                    "name other images; from a video, `ffmpeg -i VIDEO "
                    "%06d.jpg` makes them");
  }
  if (!options.spec.gate.skip_invalid) {
    return WithHint(failure, "replace them, or pass --skip-invalid");
  }
  Notice("Left out {}.", Counted(bad, "image"));
  return dataset;
}

Destinations DestinationsOf(const InferenceOptions& options) {
  Destinations to = {.results = options.results_dir,
                     .pictures = !options.no_images,
                     .labels = !options.format,
                     .dataset = options.format,
                     .picture_folder = options.output_dir,
                     .label_folder = options.label_dir};
  if (to.results.empty() && HasInferenceSpec(options)) {
    std::swap(to.results, to.picture_folder);
  }
  if (to.results.empty() && to.picture_folder.empty())
    to.results = kDefaultResults;
  return to;
}

// Makes the detections the objects of `images`, under their output names.
int64_t Label(const Job& job, float threshold,
              std::vector<Detections> detections, Dataset& images, Pen& pen) {
  std::vector<int> labels;
  for (const InferenceClass& one : job.classes) {
    const auto found = std::ranges::find(images.classes, one.output_name);
    labels.push_back(static_cast<int>(found - images.classes.begin()));
    if (!one.reported || found != images.classes.end()) continue;
    images.classes.push_back(one.output_name);
    pen.colors.push_back(one.color);
  }
  int64_t count = 0;
  for (size_t i = 0; i < detections.size(); ++i) {
    if (std::holds_alternative<DetectNetConfig>(job.model.detector)) {
      std::ranges::stable_sort(detections[i], {}, &Detection::label);
    }
    for (Detection detection : detections[i]) {
      if (detection.score < threshold || detection.box.Area() == 0 ||
          !job.classes[detection.label].reported) {
        continue;
      }
      detection.label = labels[detection.label];
      images.samples[i].objects.push_back(ObjectOf(detection));
      ++count;
    }
  }
  return count;
}

absl::Status Infer(const InferenceOptions& options, Destinations to) {
  ASSIGN_OR_RETURN(Job job, OpenJob(options));
  to.pictures &= job.draw_images;
  to.labels &= job.write_labels;
  ASSIGN_OR_RETURN(const float threshold,
                   SettleThreshold(options.threshold, job.model));
  ASSIGN_OR_RETURN(Dataset images, OpenImages(options));
  ASSIGN_OR_RETURN(PredictionFiles files,
                   PredictionFiles::Open(to, options.images));
  ASSIGN_OR_RETURN(const Device device, OpenDevice(options.device));
  ASSIGN_OR_RETURN(std::vector<Detections> detections,
                   Predict(job.model, images, device));
  Pen pen = {.line_width = job.line_width};
  const int64_t count =
      Label(job, threshold, std::move(detections), images, pen);
  RETURN_IF_ERROR(files.Write(images, pen));
  fmt::print("Found {} in {}.\n", Counted(count, "object"),
             Counted(std::ssize(images.samples), "image"));
  if (count == 0 && threshold > 0) {
    Notice(
        "Nothing scored {:g} or more. -t sets a lower threshold, and a model "
        "that has trained for longer is surer.",
        threshold);
  }
  for (const std::string& folder : files.Folders()) fmt::print("{}\n", folder);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunInference(const InferenceOptions& options) {
  const Destinations to = DestinationsOf(options);
  if (!to.results.empty() && RealPath(options.images) == RealPath(to.results)) {
    return WithHint(
        CannotRun("will not write among the images in {}", options.images),
        "name another folder with -r");
  }
  ASSIGN_OR_RETURN(StatusLog status,
                   StatusLog::Start(to.results, "Starting inference."));
  return status.Finish(Catching([&] { return Infer(options, to); }),
                       "Inference finished successfully.");
}

}  // namespace ds
