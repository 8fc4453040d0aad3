// The pictures of a report, encoded once for the page and for TensorBoard.
#pragma once

#include <opencv2/core/mat.hpp>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "formats/image/draw.h"
#include "train/eval/evaluator.h"

namespace ds {

struct Picture {
  std::string caption;
  std::string jpeg;
  Size size;
};

// `pixels` are 8-bit RGB or grey, and stay as they are.
absl::StatusOr<Picture> PictureOf(const cv::Mat& pixels,
                                  std::span<const LabelledBox> boxes);

// A few images from all over a dataset, with their objects and detections.
class Comparison {
 public:
  Comparison() = default;
  Comparison(const Dataset& dataset, std::span<const Detections> detections);

  // The truth on the left; on the right, the detections that reach their
  // class's threshold. An image that can no longer be read is left out.
  std::vector<Picture> Render(const Scores& scores) const;

 private:
  Dataset shown_;
  std::vector<Detections> detections_;
};

Object ObjectOf(const Detection& detection);

// The precision-recall curves of the hundred commonest classes, as a PNG file.
absl::StatusOr<std::string> PrecisionPlot(const Scores& scores);

}  // namespace ds
