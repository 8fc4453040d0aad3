// `dstrain inference`: a model's detections on images, as pictures and labels.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "validate/training_input.h"

namespace ds {

struct InferenceOptions {
  std::string model_path;  // DetectNet_v2's inference spec may name it instead.
  SpecRequest spec;        // Optional: a training spec, or that inference spec.
  std::string images;      // One file, or a folder without its subfolders.
  // The lowest score to keep. By default 0.3, and for DetectNet_v2 all that its
  // clustering keeps.
  std::optional<float> threshold;
  std::string device;  // For OpenDevice.

  // Gets images_annotated/ and labels/. By default runs/inference.
  std::string results_dir;
  // Writes dataset/ in this format, with the images, in place of labels/.
  std::optional<Format> format;
  bool no_images = false;  // Leaves out images_annotated/.
  // TAO's -o and -l before 5.0. With an inference spec the first is the results
  // folder. Otherwise they are the folders of the pictures and of the labels.
  std::string output_dir;
  std::string label_dir;
};

absl::Status RunInference(const InferenceOptions& options);

}  // namespace ds
