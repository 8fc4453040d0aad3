// YOLOv3, YOLOv4 and YOLOv4-tiny: see detector.h for the contracts.
#pragma once

#include "train/detectors/detector.h"

namespace ds {

Model NewYolo(const Experiment& experiment);

std::unique_ptr<Loss> MakeYoloLoss(const Model& model, Device device);

Detections DecodeYolo(const Model& model, std::span<const Head> heads,
                      int image);

}  // namespace ds
