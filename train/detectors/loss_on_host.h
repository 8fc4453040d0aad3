// For `--on-host loss`.
#pragma once

#include "train/detectors/detector.h"

namespace ds {

// Loss::Compute, for a loss that was made for the CPU, on arguments that are in
// `device`'s memory. Waits for the device.
void ComputeOnHost(Loss& loss, Device device, std::span<const Head> heads,
                   const LossInput& input, Sums* sums);

}  // namespace ds
