#include "train/tasks/trained_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/console.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/detectors/detector.h"
#include "train/network/model_check.h"
#include "train/pretrained/open_model.h"

namespace ds {
namespace {

absl::Status CheckClasses(const std::vector<std::string>& classes,
                          const Model& model, const std::string& spec_path) {
  if (std::ranges::equal(classes, model.classes, {}, Folded, Folded)) {
    return absl::OkStatus();
  }
  return WithHint(
      BadInput({spec_path}, "the classes are {}, but the model's are {}",
               fmt::join(classes, ", "), fmt::join(model.classes, ", ")),
      "name the model's classes, in its order");
}

absl::Status OtherDetector(const std::string& path,
                           const std::string& spec_path) {
  return WithHint(
      BadInput({spec_path}, "the spec is for another kind of detector than {}",
               path),
      "give the spec.txt of the model's run; inference needs no spec at all");
}

template <EndsInNms Config>
void TakeDecoding(const Config& from, Config& to) {
  to.score_threshold = from.score_threshold;
  to.nms_iou = from.nms_iou;
  to.top_k = from.top_k;
  if constexpr (std::same_as<Config, YoloConfig>)
    to.nms_score_bits = from.nms_score_bits;
}

// Besides clustering, the classes hold only what training needs.
void TakeDecoding(const DetectNetConfig& from, DetectNetConfig& to) {
  to.classes = from.classes;
}

// TAO leaves the spec beside its checkpoints, one folder above the final model.
absl::StatusOr<std::optional<Experiment>> TaoSpecBeside(
    const std::string& model_path) {
  if (!model_path.ends_with(".hdf5")) return std::nullopt;
  for (const char* name : {"experiment_spec.txt", "../experiment_spec.txt"}) {
    const std::string path = JoinPath(FolderOf(model_path), name);
    if (IsFile(path)) return LoadExperiment({.path = path});
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Model> OpenModelWith(const std::string& path,
                                    const Experiment& experiment,
                                    const std::string& spec_path) {
  ASSIGN_OR_RETURN(Model model, OpenModel(path, &experiment));
  if (model.detector.index() != experiment.detector.index()) {
    return OtherDetector(path, spec_path);
  }
  RETURN_IF_ERROR(CheckClasses(experiment.classes, model, spec_path));
  if (model.input.size != experiment.input.size) {
    Notice("The model keeps its input size of {}; the spec has {}.",
           ToString(model.input.size), ToString(experiment.input.size));
  }
  std::visit(
      [&]<typename Config>(Config& config) {
        TakeDecoding(std::get<Config>(experiment.detector), config);
      },
      model.detector);
  return model;
}

absl::StatusOr<Model> OpenModelWith(const std::string& path,
                                    const SpecRequest& spec) {
  if (spec.path.empty()) return OpenModel(path, nullptr);
  ASSIGN_OR_RETURN(const Experiment experiment, LoadExperiment(spec));
  return OpenModelWith(path, experiment, spec.path);
}

absl::StatusOr<Model> OpenModelWith(const std::string& path,
                                    const Inference& inference,
                                    const std::string& spec_path) {
  ASSIGN_OR_RETURN(const std::optional<Experiment> experiment,
                   TaoSpecBeside(path));
  ASSIGN_OR_RETURN(Model model,
                   OpenModel(path, experiment ? &*experiment : nullptr));
  auto* detectnet = std::get_if<DetectNetConfig>(&model.detector);
  if (!detectnet) return OtherDetector(path, spec_path);
  if (inference.channels != model.input.channels) {
    return WithHint(
        BadInput({spec_path}, "image_channels is {}, but the model takes {}",
                 inference.channels, model.input.channels),
        fmt::format("write image_channels: {}", model.input.channels));
  }
  std::vector<std::string> names;
  detectnet->classes.clear();
  for (const InferenceClass& one : inference.classes) {
    names.push_back(one.name);
    detectnet->classes.push_back(one.clustering);
  }
  RETURN_IF_ERROR(CheckClasses(names, model, spec_path));
  model.input.size = inference.input_size;
  RETURN_IF_ERROR(WithLocation(CheckModel(model), {spec_path}));
  return model;
}

}  // namespace ds
