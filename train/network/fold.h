// A trained network in fewer layers, for inference and export.
#pragma once

#include "train/network/model.h"

namespace ds {

// Computes the same, up to rounding. A batch norm or a lone activation becomes
// part of the convolution before it, where nothing else reads that one; the
// convolution keeps its name and carries the activation. The result is not for
// training, pruning or saving.
Model FoldBatchNorms(Model model);

}  // namespace ds
