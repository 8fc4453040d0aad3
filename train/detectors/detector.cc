#include "train/detectors/detector.h"

#include "train/detectors/detectnet.h"
#include "train/detectors/yolo.h"

namespace ds {

Model NewModel(const Experiment& experiment) {
  return std::holds_alternative<YoloConfig>(experiment.detector)
             ? NewYolo(experiment)
             : NewDetectNet(experiment);
}

std::unique_ptr<Loss> MakeLoss(const Model& model, Device device) {
  return std::holds_alternative<YoloConfig>(model.detector)
             ? MakeYoloLoss(model, device)
             : MakeDetectNetLoss(model, device);
}

std::unique_ptr<Decoder> MakeDecoder(const Model& model, Device device) {
  return std::holds_alternative<YoloConfig>(model.detector)
             ? MakeYoloDecoder(model, device)
             : MakeDetectNetDecoder(model, device);
}

}  // namespace ds
