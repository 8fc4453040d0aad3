// train_models NAME PHOTOS FILE: writes an untrained detector of 416x416 and 20
// classes, "tiny" or "resnet18". Prints the score threshold at which it finds
// about as many objects on PHOTOS as a trained one would.
#include <algorithm>

#include "formats/open_dataset.h"
#include "tests/train/experiments.h"
#include "train/detectors/detector.h"
#include "train/network/model_file.h"
#include "train/run/predict.h"

namespace ds {
namespace {

constexpr int kClasses = 20;
constexpr int kObjectsPerImage = 10;

absl::Status WriteModel(std::string_view name, const std::string& photos,
                        const std::string& path) {
  ASSIGN_OR_RETURN(const Dataset dataset, OpenDataset(photos));
  ASSIGN_OR_RETURN(const Device device, OpenDevice("cpu"));
  Experiment experiment =
      name == "tiny" ? TinyExperiment(kClasses)
                     : YoloExperiment(3, BackboneKind::kResNet, 18, kClasses);
  experiment.classes = dataset.classes;
  experiment.input.size = {416, 416};
  Model model = NewModel(experiment);
  ASSIGN_OR_RETURN(const std::vector<Detections> detections,
                   Predict(model, dataset, device));
  std::vector<float> scores;
  for (const Detections& image : detections) {
    for (const Detection& detection : image) scores.push_back(detection.score);
  }
  std::ranges::sort(scores, std::greater());
  const float threshold = scores.at(kObjectsPerImage * detections.size());
  fmt::print("{}", threshold);
  return SaveModel(path, model);
}

}  // namespace
}  // namespace ds

int main(int count, char** words) {
  DS_CHECK(count == 4);
  const absl::Status status = ds::WriteModel(words[1], words[2], words[3]);
  if (!status.ok()) fmt::print(stderr, "{}\n", ds::Describe(status));
  return ds::ExitCodeOf(status);
}
