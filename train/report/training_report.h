// The files in which a run tells how it is going: metrics.csv, report.html,
// TensorBoard's events, and TAO's CSV, list of classes and status lines.
// docs/evaluation.md describes them.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/image/draw.h"
#include "formats/spec/experiment.h"
#include "formats/status_log.h"
#include "train/eval/evaluator.h"

namespace ds {

struct EpochRecord {
  int epoch = 0;         // From 1. After an early stop, the one that was cut.
  int64_t step = 0;      // Steps taken, over all sittings.
  double elapsed_s = 0;  // Likewise.
  double loss = 0;       // This and its terms are means over the epoch.
  double box_loss = 0;
  double object_loss = 0;
  double class_loss = 0;
  double lr = 0;  // At the end of the epoch.
  double images_per_s = 0;
  double data_wait_share = 0;
  double peak_rss_mb = 0;
  double validation_loss = std::numeric_limits<double>::quiet_NaN();
  std::optional<Scores> scores;
};

// An augmented image, with the boxes that the loss is given for it.
struct TrainingPicture {
  cv::Mat pixels;  // 8-bit RGB.
  std::vector<LabelledBox> boxes;
};

class TrainingReport {
 public:
  // `history` is empty, or History() as the checkpoint that is resumed kept it.
  // The files are set back to it, so that they hold each epoch once however the
  // last sitting ended. `status` gets a line for each epoch and must outlive
  // the report; starting and finishing it is the caller's job.
  static absl::StatusOr<std::unique_ptr<TrainingReport>> Open(
      const std::string& folder, const Experiment& experiment,
      StatusLog& status, std::string_view history = {});

  virtual ~TrainingReport() = default;

  // Pictures for the next Record or Close. History() does not hold them, so
  // show a batch in every sitting. Both keep only a few, and ShowPredictions
  // reads no pixels: it is cheap enough for every validation.
  virtual absl::Status ShowBatch(std::span<const TrainingPicture> batch) = 0;
  virtual void ShowPredictions(const Dataset& dataset,
                               std::span<const Detections> detections) = 0;

  // Adds an epoch to all files, in place of any from the same epoch on, such as
  // the row of a pause. The page follows at most once in ten seconds.
  virtual absl::Status Record(const EpochRecord& record) = 0;

  // Brings the page up to date. Call it when a sitting ends, well or badly.
  virtual absl::Status Close() = 0;

  // All epochs so far, as ASCII text.
  virtual std::string History() const = 0;
};

}  // namespace ds
