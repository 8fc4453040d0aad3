// DetectNet_v2: each function is its side of the one in detector.h, and needs
// a DetectNetConfig.
#pragma once

#include <memory>

#include "train/detectors/detector.h"

namespace ds {

// The coverage head starts out expecting few objects, and the box head a box
// of a few cells.
Model NewDetectNet(const Experiment& experiment);

std::unique_ptr<Loss> MakeDetectNetLoss(const Model& model, Device device);

// A score from DBSCAN is a sum of coverages, and often far above 1.
std::unique_ptr<Decoder> MakeDetectNetDecoder(const Model& model,
                                              Device device);

}  // namespace ds
