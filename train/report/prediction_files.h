// The files that `inference` writes. They appear whole, in place of an earlier
// run's, unless someone has edited those.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/output.h"
#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

struct Destinations {
  std::string results;
  bool pictures = true;           // Into images_annotated/ there.
  bool labels = true;             // KITTI with scores, into labels/.
  std::optional<Format> dataset;  // Images and labels, into dataset/.
  // Take the place of the first two. What has no folder is not written.
  std::string picture_folder;
  std::string label_folder;
};

struct Pen {
  int line_width = 0;  // 0 suits the image's size.
  // RGB for each class, where it is not to have its usual colour.
  std::vector<std::optional<std::array<uint8_t, 3>>> colors;
};

class PredictionFiles {
 public:
  // Claims the folders, so that a refusal comes before the work. It refuses
  // those that hold `source`, the file or folder of the images.
  static absl::StatusOr<PredictionFiles> Open(const Destinations& to,
                                              const std::string& source);

  // Call it once. The samples have headers, and the predictions as objects.
  absl::Status Write(const Dataset& images, const Pen& pen);

  std::vector<std::string> Folders() const;

 private:
  // Both are empty for a part that is not written.
  struct Part {
    std::string folder;
    std::string draft;
  };

  std::vector<std::unique_ptr<Output>> outputs_;
  Part pictures_;
  Part labels_;
  Part dataset_;
  Format format_ = Format::kKitti;
};

}  // namespace ds
