// The plain ResNets of timm and torchvision.
#pragma once

#include "base/status.h"
#include "train/network/weights.h"
#include "train/pretrained/stem.h"

namespace ds {

inline constexpr Normalization kImageNetNormalization = {
    .mean = {0.485, 0.456, 0.406},
    .gain = {1 / 0.229, 1 / 0.224, 1 / 0.225},
};

// From a state dict to our names, layout and epsilon, for a backbone with
// BackboneConfig::torchvision. Fails on any layer that those do not have.
absl::StatusOr<Weights> FromTimm(const Weights& arrays);

}  // namespace ds
