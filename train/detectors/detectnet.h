// DetectNet_v2: each function is its side of the one in detector.h, and needs
// a DetectNetConfig.
#pragma once

#include <memory>
#include <span>

#include "train/detectors/detector.h"

namespace ds {

// The coverage head starts out expecting few objects, and the box head a box
// of a few cells.
Model NewDetectNet(const Experiment& experiment);

std::unique_ptr<Loss> MakeDetectNetLoss(const Model& model, Device device);

// A score from DBSCAN is a sum of coverages, and often far above 1.
Detections DecodeDetectNet(const Model& model, std::span<const Head> heads,
                           int image);

}  // namespace ds
