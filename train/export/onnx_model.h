// A detector as an ONNX file, which docs/models.md describes.
#pragma once

#include <string>

#include "train/network/model.h"

namespace ds {

struct OnnxOptions {
  static constexpr int kFirstOpset = 11;
  static constexpr int kLastOpset = 18;

  int opset = 12;
  int batch = -1;  // Any size.
  // Ends YOLO in TensorRT's NMS node, as TAO's DeepStream parser expects.
  // DetectNet_v2's outputs always suit DeepStream.
  bool deepstream = false;
};

// The file's bytes.
std::string ToOnnx(const Model& model, const OnnxOptions& options);

}  // namespace ds
