// Holding images out for validation.
#pragma once

#include <cstdint>

#include "formats/dataset/dataset.h"

namespace ds {

// Moves about `percent` of the training samples (those of kTrainSplit or of no
// split) to kValSplit, and gives the rest kTrainSplit. Returns how many moved:
// at least one if `percent` is positive and the samples can be divided at all,
// and never all.
//
// - Kin stay together: copies, augmented copies and neighbouring frames, as
//   FindKin sees them. Videos are cut into stretches only if whole ones miss
//   the share by more than a third, or leave a class on one side.
// - Each class gives about its share. It stays in training, unless there is no
//   other way to hold anything out.
// - A sample's chance comes from `seed` and its name, not from its position, so
//   adding images moves few of the others.
//
// Probe the images first, or copies go unnoticed.
int64_t HoldOut(Dataset& dataset, double percent, uint64_t seed = 0);

}  // namespace ds
