// What all code that takes a model relies on.
#pragma once

#include <cstdint>

#include "base/status.h"
#include "train/network/model.h"

namespace ds {

// Three times TAO's largest detector, and what one ONNX file can still hold.
inline constexpr int64_t kMaxParameters = 400'000'000;

// Whether the classes, input, graph and detector are within their limits and
// fit each other. The weights are not looked at. An error has no location.
absl::Status CheckModel(const Model& model);

}  // namespace ds
