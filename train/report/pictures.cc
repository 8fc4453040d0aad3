#include "train/report/pictures.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "base/parallel.h"
#include "formats/dataset/fit.h"
#include "formats/image/image.h"

namespace ds {
namespace {

constexpr size_t kImagesCompared = 8;
constexpr size_t kClassesPlotted = 100;
constexpr int kPictureSide = 400;
constexpr int kQuality = 80;

absl::StatusOr<Picture> Encode(const cv::Mat& pixels, std::string caption) {
  ASSIGN_OR_RETURN(std::string jpeg, EncodeJpeg(pixels, kQuality));
  return Picture{
      std::move(caption), std::move(jpeg), {pixels.cols, pixels.rows}};
}

// Small images are enlarged too, or the names would hide them. The boxes are
// in pixels of an image of `size`.
cv::Mat Drawn(const cv::Mat& pixels, Size size,
              std::vector<LabelledBox> boxes) {
  const Fit fit = FitTo(size, {kPictureSide, kPictureSide}, FitMode::kPad);
  cv::Mat canvas = ResizeImage(pixels, fit.content).clone();
  if (canvas.channels() == 1) cv::cvtColor(canvas, canvas, cv::COLOR_GRAY2RGB);
  for (LabelledBox& box : boxes) box.box = fit.ToCanvas(box.box);
  DrawBoxes(boxes, canvas);
  return canvas;
}

absl::StatusOr<Picture> SideBySide(const Sample& truth, const Sample& found,
                                   std::span<const std::string> classes) {
  ASSIGN_OR_RETURN(const cv::Mat pixels,
                   RenderBoxes(truth.image, {}, kPictureSide));
  const Size size = truth.size().value_or(Size{pixels.cols, pixels.rows});
  const cv::Mat left = Drawn(pixels, size, LabelledBoxesOf(truth, classes));
  const cv::Mat right = Drawn(pixels, size, LabelledBoxesOf(found, classes));
  const cv::Mat gap(left.rows, 4, CV_8UC3, cv::Scalar::all(255));
  cv::Mat both;
  cv::hconcat(std::vector{left, gap, right}, both);
  return Encode(both, truth.name);
}

// A class's curve in a square, with lines at every fifth.
cv::Mat PrecisionPanel(const ClassScores& scores) {
  constexpr int kMargin = 40;
  constexpr int kSide = 250;
  const cv::Scalar ink(40, 40, 40);
  cv::Mat panel(kSide + 2 * kMargin, kSide + 2 * kMargin, CV_8UC3,
                cv::Scalar::all(255));
  const auto at = [](double recall, double precision) {
    return cv::Point(cvRound(kMargin + kSide * recall),
                     cvRound(kMargin + kSide * (1 - precision)));
  };
  const auto write = [&](const std::string& text, cv::Point corner) {
    cv::putText(panel, text, corner, cv::FONT_HERSHEY_SIMPLEX, 0.4, ink, 1,
                cv::LINE_AA);
  };
  for (int fifth = 0; fifth <= 5; ++fifth) {
    const double share = fifth / 5.0;
    cv::line(panel, at(share, 0), at(share, 1), cv::Scalar::all(220));
    cv::line(panel, at(0, share), at(1, share), cv::Scalar::all(220));
    write(fmt::format("{:.1f}", share), at(share, 0) + cv::Point(-10, 16));
    write(fmt::format("{:.1f}", share), at(0, share) + cv::Point(-26, 4));
  }
  std::vector<cv::Point> curve;
  for (int percent = 0; percent <= 100; ++percent) {
    curve.push_back(at(percent / 100.0, scores.curve[percent]));
  }
  cv::polylines(panel, curve, false, cv::Scalar(47, 126, 216), 2, cv::LINE_AA);
  write(fmt::format("{}: precision, AP {:.4f}", scores.name, scores.ap),
        at(0, 1) - cv::Point(0, 12));
  write("recall", at(0.5, 0) + cv::Point(-18, 32));
  return panel;
}

}  // namespace

absl::StatusOr<Picture> PictureOf(const cv::Mat& pixels,
                                  std::span<const LabelledBox> boxes) {
  return Encode(
      Drawn(pixels, {pixels.cols, pixels.rows}, {boxes.begin(), boxes.end()}),
      "");
}

Object ObjectOf(const Detection& detection) {
  return {.label = detection.label,
          .written = WrittenBox::Of(detection.box),
          .score = detection.score};
}

Comparison::Comparison(const Dataset& dataset,
                       std::span<const Detections> detections) {
  shown_.classes = dataset.classes;
  const size_t count = std::min(kImagesCompared, dataset.samples.size());
  for (size_t i = 0; i < count; ++i) {
    const size_t index = i * dataset.samples.size() / count;
    shown_.samples.push_back(dataset.samples[index]);
    detections_.push_back(detections[index]);
  }
}

std::vector<Picture> Comparison::Render(const Scores& scores) const {
  std::vector<Picture> pictures(detections_.size());
  ParallelFor(pictures.size(), [&](size_t i) {
    Sample found = shown_.samples[i];
    found.objects.clear();
    for (const Detection& detection : detections_[i]) {
      if (detection.score >= scores.classes[detection.label].threshold) {
        found.objects.push_back(ObjectOf(detection));
      }
    }
    pictures[i] = SideBySide(shown_.samples[i], found, shown_.classes)
                      .value_or(Picture{});
  });
  std::erase_if(pictures, [](const Picture& one) { return one.jpeg.empty(); });
  return pictures;
}

absl::StatusOr<std::string> PrecisionPlot(const Scores& scores) {
  const std::vector<size_t> labels = scores.Commonest(kClassesPlotted);
  const int count = static_cast<int>(labels.size());
  const int columns = cvCeil(std::sqrt(count));
  cv::Mat sheet;
  for (int i = 0; i < count; ++i) {
    const cv::Mat panel = PrecisionPanel(scores.classes[labels[i]]);
    if (sheet.empty()) {
      sheet = cv::Mat((count + columns - 1) / columns * panel.rows,
                      columns * panel.cols, CV_8UC3, cv::Scalar::all(255));
    }
    panel.copyTo(
        sheet({cv::Point(i % columns * panel.cols, i / columns * panel.rows),
               panel.size()}));
  }
  return EncodePng(sheet);
}

}  // namespace ds
