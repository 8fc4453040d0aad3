// Keras's HDF5 files, of a whole model or of its weights alone.
#pragma once

#include <string>

#include "base/status.h"
#include "train/network/weights.h"

namespace ds {

// Every layer's weights, named and laid out as ours. It opens no other file and
// loads no plugin. An error has no location. Not thread-safe.
absl::StatusOr<Weights> ReadKerasWeights(const std::string& path);

}  // namespace ds
