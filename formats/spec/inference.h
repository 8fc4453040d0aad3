// What DetectNet_v2's inference spec asks for, with its defaults filled in.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/dataset/geometry.h"
#include "formats/spec/experiment.h"

namespace ds {

struct InferenceClass {
  std::string name;         // As the network has it.
  std::string output_name;  // As it is written to labels.
  bool reported = true;
  // Only the fields from `clustering` on have a meaning here.
  DetectNetClass clustering;
  std::optional<std::array<uint8_t, 3>> color;  // RGB.

  bool operator==(const InferenceClass&) const = default;
};

struct Inference {
  std::string model_path;  // May be empty: -m gives it too.
  Size input_size;         // May differ from the size that was trained.
  int channels = 3;
  int batch_size = 1;
  int stride = 16;
  int gpu_index = 0;
  bool write_labels = false;
  bool draw_images = true;
  int line_width = 1;
  std::vector<InferenceClass> classes;  // In the network's order.

  bool operator==(const Inference&) const = default;
};

}  // namespace ds
