// `dstrain export`: a model as ONNX, and DeepStream's settings for it.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "train/export/onnx_model.h"
#include "validate/training_input.h"

namespace ds {

struct ExportOptions {
  std::string model_path;
  SpecRequest spec;         // Optional for our models; it sets their NMS.
  std::string output_path;  // By default the model's, with .onnx.
  OnnxOptions onnx;
  // Also writes labels.txt and nvinfer_config.txt, and implies
  // OnnxOptions::deepstream.
  bool deepstream_config = false;
  // Those of TAO's flags for engines and INT8 that were given: each is refused.
  std::vector<std::string> tensorrt_flags;
  std::string results_dir;  // For status.json.
};

// Replaces no file.
absl::Status RunExport(const ExportOptions& options);

}  // namespace ds
