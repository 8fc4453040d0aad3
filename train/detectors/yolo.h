// YOLOv3, YOLOv4 and YOLOv4-tiny: see detector.h for the contracts.
#pragma once

#include "train/detectors/detector.h"

namespace ds {

Model NewYolo(const Experiment& experiment);

std::unique_ptr<Loss> MakeYoloLoss(const Model& model, Device device);

std::unique_ptr<Decoder> MakeYoloDecoder(const Model& model, Device device);

}  // namespace ds
