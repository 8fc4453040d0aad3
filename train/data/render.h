// From image files to the network's input.
#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "formats/spec/experiment.h"
#include "train/data/plan.h"

namespace ds {

// A decoded image, in the input's channels and depth.
class Pixels {
 public:
  // The sample's upright image, resized to `size`.
  static absl::StatusOr<Pixels> Load(const Sample& sample,
                                     const InputConfig& input, Size size);

  PixelView View() const { return {bytes_.data(), size_, pixel_bytes_}; }
  int64_t byte_count() const { return std::ssize(bytes_); }

 private:
  std::vector<uint8_t> bytes_;
  Size size_;
  int pixel_bytes_ = 0;
};

Normalizer NormalizerOf(const InputConfig& input);

// Fills the tile's area of `canvas`, an input of `canvas_width` pixels a row.
// `pixels` show the tile's sample, whose own size is `source`.
void RenderTile(const Tile& tile, Size source, const Pixels& pixels,
                const InputConfig& input, int canvas_width, float* canvas);

}  // namespace ds
