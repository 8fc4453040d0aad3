// The images of a conversion, on their way out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/dataset/dataset.h"
#include "formats/dataset/fit.h"
#include "formats/records/writer.h"

namespace ds {

struct Resizing {
  std::optional<Size> size;
  FitMode mode = FitMode::kLetterbox;
  int max_side = 0;  // In place of `size`.
  int jpeg_quality = kDefaultJpegQuality;

  bool IsAsked() const { return size || max_side > 0; }
  Fit For(Size source) const;
};

// About what a probed image will take on the disk. It errs on the low side, so
// that a job that fits is not refused.
int64_t EstimateBytes(const Sample& sample, const Resizing& resizing);

// `command` is what converts again.
RecordsOptions RecordsOptionsFor(const Dataset& dataset,
                                 const Resizing& resizing,
                                 const std::string& command);

}  // namespace ds
