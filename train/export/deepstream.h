// The settings that DeepStream's nvinfer needs for a model.
#pragma once

#include <string>

#include "base/status.h"
#include "train/network/model.h"

namespace ds {

// Lines for the [property] group, for an export with OnnxOptions::deepstream.
// Fails for 16-bit input, which nvinfer cannot give.
absl::StatusOr<std::string> NvinferConfig(const Model& model);

}  // namespace ds
