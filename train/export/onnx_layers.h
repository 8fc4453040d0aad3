// A model's graph as ONNX operators.
#pragma once

#include <string>
#include <vector>

#include "train/export/onnx_writer.h"
#include "train/network/model.h"

namespace ds {

// From the value `input` to those of Graph::outputs, all channels first. Batch
// norm is folded into each convolution that feeds nothing else.
std::vector<std::string> WriteLayers(const Model& model,
                                     const std::string& input,
                                     OnnxWriter& writer);

}  // namespace ds
