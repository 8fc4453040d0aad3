// Resized, mirrored or re-encoded copies of a picture under unrelated names.
#pragma once

#include "formats/dataset/dataset.h"
#include "formats/dataset/kinship.h"

namespace ds {

// Pairs of samples. Such copies have the same boxes, relative to their size, so
// only images whose labels agree are decoded and compared: usually none. Copies
// that were labelled apart, or have no boxes, go unnoticed.
Groups FindTwins(const Dataset& dataset);

}  // namespace ds
