// dsnet, the anchor-free detector of our own. The detector of each experiment
// and model here must be a DsnetConfig.
#pragma once

#include "train/detectors/detector.h"

namespace ds {

Model NewDsnet(const Experiment& experiment);
std::unique_ptr<Loss> MakeDsnetLoss(Device device);
std::unique_ptr<Decoder> MakeDsnetDecoder(const Model& model, Device device);

}  // namespace ds
