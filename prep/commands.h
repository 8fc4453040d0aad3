// dsprep's commands, one to a file. Each prints its result on standard output.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/dataset/fit.h"
#include "prep/images.h"
#include "prep/sources.h"

namespace ds {

// convert, resize and the four *2rec.
struct ConvertRequest {
  std::string output;
  std::optional<Format> target;  // By default the first source's.
  Resizing resizing;
  bool labels_only = false;
  double val_percent = 0;
  bool resplit = false;  // Takes all splits for training first.
  uint64_t seed = 0;
  int shards = 0;       // For each split; 0 chooses by size.
  std::string command;  // As typed, for the manifest.
};

absl::Status Convert(const Sources& sources, const ConvertRequest& request);

// What only TAO's dataset_convert takes. Its prefix is ConvertRequest::output.
struct TaoRequest {
  std::string spec;
  std::vector<std::string> mounts;
  std::optional<int> validation_fold;
  std::string results_folder;
};

absl::Status DatasetConvert(const TaoRequest& tao, const GateOptions& gate,
                            const ConvertRequest& request);

absl::Status Stats(const Sources& sources, bool json);

struct AnchorsRequest {
  Size input;
  FitMode mode = FitMode::kLetterbox;
  int count = 9;
  int max_steps = 10000;
  uint64_t seed = 0;
  Shape min_box;  // In pixels of the input; smaller boxes are left out.
  // TAO's kmeans names pairs of KITTI folders in place of sources.
  std::vector<std::string> image_folders;
  std::vector<std::string> label_folders;
  std::string results_folder;
};

absl::Status Anchors(const Sources& sources, const AnchorsRequest& request);

struct PreviewRequest {
  std::string output = "preview.jpg";
  int count = 20;
  int tile_side = 400;
  uint64_t seed = 0;
  std::string split;       // Only images of this split,
  std::string with_class;  // and only those that show this class.
};

absl::Status Preview(const Sources& sources, const PreviewRequest& request);

}  // namespace ds
