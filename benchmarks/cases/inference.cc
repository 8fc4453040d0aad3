// What users do with a trained model.
#include <cmath>

#include "base/files.h"
#include "base/output_file.h"
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

struct Detector {
  std::string name;  // For train_models.
  std::string title;
  int many;  // Images.
};
const Detector kTiny = {"tiny", "YOLOv4-tiny", 200};
const Detector kResNet = {"resnet18", "YOLOv3 on ResNet-18", 60};

// A folder with model.safetensors, model.onnx and a score `threshold`.
absl::StatusOr<std::string> ModelFolder(const Bench& bench,
                                        const Detector& detector) {
  ASSIGN_OR_RETURN(const std::string photos, bench.TenPhotos());
  return bench.Cached("model-" + detector.name, [&](const std::string& folder) {
    const TimingOptions once = {.max_runs = 1, .folder = folder};
    ASSIGN_OR_RETURN(
        const Timing made,
        bench.Time({"train_models", detector.name, photos, "model.safetensors"},
                   once));
    RETURN_IF_ERROR(WriteFile(folder + "/threshold", made.output));
    return bench.Time({"dstrain", "export", "-m", "model.safetensors"}, once)
        .status();
  });
}

// Both sides start their output with "Found N".
double ObjectsFound(const Timing& timing) {
  std::string count(SplitFields(SplitLines(timing.output).at(0)).at(1));
  std::erase(count, ',');
  return ParseNumber(count).value_or(0);
}

absl::Status Infer(Bench& bench, const Detector& detector,
                   const std::string& photos, int count) {
  ASSIGN_OR_RETURN(const std::string folder, ModelFolder(bench, detector));
  ASSIGN_OR_RETURN(const std::string threshold,
                   ReadFile(folder + "/threshold"));
  const std::string images = photos + "/JPEGImages";
  ASSIGN_OR_RETURN(const Timing ours,
                   bench.Time({"dstrain", "inference", "-i", images, "-m",
                               folder + "/model.safetensors", "-t", threshold,
                               "--no-images", "--device", "cpu"}));
  ASSIGN_OR_RETURN(const Timing peer,
                   bench.Time(Peer("onnx_inference", {folder + "/model.onnx",
                                                      images, threshold})));
  // The two resize with different filters, which moves scores a little.
  if (!(std::abs(ObjectsFound(peer) / ObjectsFound(ours) - 1) < 0.3)) {
    return CannotRun("the peer prints\n{}where we print\n{}", peer.output,
                     ours.output);
  }
  bench.Compare(fmt::format("Inference with {}, {}", detector.title,
                            Counted(count, "photo")),
                ours, "ONNX Runtime and OpenCV", peer, 1);
  return absl::OkStatus();
}

absl::Status InferFewAndMany(Bench& bench, const Detector& detector) {
  ASSIGN_OR_RETURN(const std::string few, bench.TenPhotos());
  RETURN_IF_ERROR(Infer(bench, detector, few, 10));
  ASSIGN_OR_RETURN(const std::string many,
                   bench.Data({detector.many, kPhotos.size}));
  return Infer(bench, detector, many, bench.Scaled(detector.many));
}

absl::Status Tasks(Bench& bench) {
  const auto time = [&](const std::string& job, const Command& command,
                        double limit) -> absl::Status {
    ASSIGN_OR_RETURN(const Timing ours, bench.Time(command, {.seconds = 1}));
    bench.AtMost(job, ours.seconds, limit, " s");
    return absl::OkStatus();
  };
  for (const Detector& detector : {kTiny, kResNet}) {
    ASSIGN_OR_RETURN(const std::string folder, ModelFolder(bench, detector));
    const std::string model = folder + "/model.safetensors";
    RETURN_IF_ERROR(time("Export " + detector.title,
                         {"dstrain", "export", "-m", model, "-o", "out.onnx"},
                         2));
    RETURN_IF_ERROR(time(
        fmt::format("Prune {} to a third", detector.title),
        {"dstrain", "prune", "-m", model, "-o", "out", "--keep", "0.33"}, 2));
  }
  ASSIGN_OR_RETURN(const std::string folder, ModelFolder(bench, kTiny));
  ASSIGN_OR_RETURN(const std::string few, bench.TenPhotos());
  ASSIGN_OR_RETURN(const std::string many,
                   bench.Data({kTiny.many, kPhotos.size}));
  for (const auto& [photos, count, limit] :
       {std::tuple(few, 10, 2), {many, bench.Scaled(kTiny.many), 10}}) {
    RETURN_IF_ERROR(time(
        fmt::format("Evaluate {} on {}, with its report", kTiny.title,
                    Counted(count, "photo")),
        {"dstrain", "evaluate", photos, "-m", folder + "/model.safetensors",
         "--split", "all", "-r", "out", "--device", "cpu"},
        limit));
  }
  return absl::OkStatus();
}

const Case kInferTiny("inference/tiny", [](Bench& bench) {
  return InferFewAndMany(bench, kTiny);
});
const Case kInferResNet("inference/resnet18", [](Bench& bench) {
  return InferFewAndMany(bench, kResNet);
});
const Case kTasks("model/tasks", Tasks);

}  // namespace
}  // namespace ds
