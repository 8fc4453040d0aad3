#include "train/detectors/detector.h"

#include "train/detectors/detectnet.h"
#include "train/detectors/dsnet.h"
#include "train/detectors/yolo.h"

namespace ds {

Model NewModel(const Experiment& experiment) {
  if (std::holds_alternative<DsnetConfig>(experiment.detector))
    return NewDsnet(experiment);
  return std::holds_alternative<YoloConfig>(experiment.detector)
             ? NewYolo(experiment)
             : NewDetectNet(experiment);
}

std::unique_ptr<Loss> MakeLoss(const Model& model, Device device) {
  if (std::holds_alternative<DsnetConfig>(model.detector))
    return MakeDsnetLoss(device);
  return std::holds_alternative<YoloConfig>(model.detector)
             ? MakeYoloLoss(model, device)
             : MakeDetectNetLoss(model, device);
}

std::unique_ptr<Decoder> MakeDecoder(const Model& model, Device device) {
  if (std::holds_alternative<DsnetConfig>(model.detector))
    return MakeDsnetDecoder(model, device);
  return std::holds_alternative<YoloConfig>(model.detector)
             ? MakeYoloDecoder(model, device)
             : MakeDetectNetDecoder(model, device);
}

}  // namespace ds
