#include "train/report/training_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/events/event_file.h"
#include "train/report/history.h"
#include "train/report/pages.h"
#include "train/report/pictures.h"
#include "train/report/status_lines.h"

namespace ds {
namespace {

constexpr size_t kBatchPictures = 8;
constexpr double kPagePeriodS = 10;

// As TAO puts it into the names of files.
std::string ArchName(const Experiment& experiment, const YoloConfig& yolo) {
  const int depth = experiment.backbone.depth;
  switch (experiment.backbone.kind) {
    case BackboneKind::kResNet:
      return fmt::format("resnet{}", depth);
    case BackboneKind::kDarkNet:
      return fmt::format("darknet{}", depth);
    case BackboneKind::kCspDarkNet:
      return fmt::format("cspdarknet{}", depth);
    default:
      return yolo.heads.size() == 3 ? "cspdarknet_tiny_3l" : "cspdarknet_tiny";
  }
}

EpochRow RowOf(const EpochRecord& record, size_t class_count) {
  EpochRow row(kFirstApColumn + class_count, NAN);
  row[kEpochColumn] = record.epoch;
  row[kStepColumn] = static_cast<double>(record.step);
  row[kElapsedColumn] = record.elapsed_s;
  row[kLossColumn] = record.loss;
  row[kRateColumn] = record.lr;
  row[kSpeedColumn] = record.images_per_s;
  row[kDataWaitColumn] = record.data_wait_share;
  row[kMemoryColumn] = record.peak_rss_mb;
  row[kBoxLossColumn] = record.box_loss;
  row[kObjectLossColumn] = record.object_loss;
  row[kClassLossColumn] = record.class_loss;
  row[kValidationLossColumn] = record.validation_loss;
  row[kWallTimeColumn] = WallTime();
  if (!record.scores) return row;
  DS_CHECK(record.scores->classes.size() == class_count);
  row[kMap50Column] = record.scores->map50();
  row[kMap50To95Column] = record.scores->map50_95();
  row[kMeanApColumn] = record.scores->mean_ap;
  for (size_t i = 0; i < class_count; ++i) {
    row[kFirstApColumn + i] = record.scores->classes[i].ap;
  }
  return row;
}

class FolderReport : public TrainingReport {
 public:
  FolderReport(std::string folder, Experiment experiment, StatusLog& status,
               std::vector<EpochRow> rows)
      : folder_(std::move(folder)),
        experiment_(std::move(experiment)),
        dialect_(DialectOf(experiment_.detector)),
        status_(status),
        rows_(std::move(rows)) {}

  // Makes the files that grow by appending agree with the rows.
  absl::Status Rewind() {
    RETURN_IF_ERROR(ForgetEpochs(folder_, LastOf(kEpochColumn)));
    const bool detectnet = dialect_ == Dialect::kDetectNet;
    ASSIGN_OR_RETURN(events_, EventFile::Start(JoinPath(
                                  folder_, detectnet ? "events" : "logs")));
    for (const EpochRow& row : rows_) RETURN_IF_ERROR(AddScalars(row));
    return AddImages("batch", batch_);
  }

  absl::Status WriteTables() const {
    RETURN_IF_ERROR(Replace("metrics.csv", MetricsCsv(rows_)));
    const auto* yolo = std::get_if<YoloConfig>(&experiment_.detector);
    if (!yolo) return absl::OkStatus();
    return Replace(fmt::format("yolov{}_training_log_{}.csv", yolo->version,
                               ArchName(experiment_, *yolo)),
                   TaoCsv(rows_, experiment_.classes));
  }

  absl::Status ShowBatch(std::span<const TrainingPicture> batch) override {
    batch_.clear();
    for (const auto& [pixels, boxes] :
         batch.first(std::min(batch.size(), kBatchPictures))) {
      ASSIGN_OR_RETURN(batch_.emplace_back(), PictureOf(pixels, boxes));
    }
    return AddImages("batch", batch_);
  }

  void ShowPredictions(const Dataset& dataset,
                       std::span<const Detections> detections) override {
    comparison_ = Comparison(dataset, detections);
  }

  absl::Status Record(const EpochRecord& record) override {
    const auto replaced = [&](const EpochRow& row) {
      return row[kEpochColumn] >= record.epoch;
    };
    if (std::erase_if(rows_, replaced) > 0) RETURN_IF_ERROR(Rewind());
    rows_.push_back(RowOf(record, experiment_.classes.size()));
    if (record.scores) scores_ = record.scores;
    unshown_ |= record.scores.has_value();

    RETURN_IF_ERROR(WriteTables());
    RETURN_IF_ERROR(AddScalars(rows_.back()));
    RETURN_IF_ERROR(
        LogEpoch(record, experiment_.training.epochs, dialect_, status_));
    if (SecondsSinceLaunch() < next_page_s_) return absl::OkStatus();
    next_page_s_ = SecondsSinceLaunch() + kPagePeriodS;
    return WritePage(/*closing=*/false);
  }

  // A sitting that has recorded nothing leaves the last one's page, which has
  // more to show.
  absl::Status Close() override {
    return next_page_s_ > 0 ? WritePage(/*closing=*/true) : absl::OkStatus();
  }

  std::string History() const override { return FormatHistory(rows_); }

 private:
  int64_t LastOf(Column column) const {
    return rows_.empty() ? 0 : std::llround(rows_.back()[column]);
  }

  absl::Status Replace(std::string_view name, std::string_view bytes) const {
    return ReplaceFile(JoinPath(folder_, name), bytes);
  }

  absl::Status AddScalars(const EpochRow& row) {
    std::vector<EventFile::Scalar> scalars;
    for (int column = kLossColumn; column < kWallTimeColumn; ++column) {
      scalars.emplace_back(kColumnNames[column], row[column]);
    }
    for (size_t i = 0; i < experiment_.classes.size(); ++i) {
      scalars.emplace_back("AP/" + experiment_.classes[i],
                           row[kFirstApColumn + i]);
    }
    return events_->AddScalars(
        {std::llround(row[kStepColumn]), row[kWallTimeColumn]}, scalars);
  }

  absl::Status AddImages(std::string_view tag,
                         std::span<const Picture> pictures) {
    for (size_t i = 0; i < pictures.size(); ++i) {
      RETURN_IF_ERROR(events_->AddImage({LastOf(kStepColumn)},
                                        fmt::format("{}/{}", tag, i),
                                        pictures[i].jpeg, pictures[i].size));
    }
    return absl::OkStatus();
  }

  absl::Status WritePage(bool closing) {
    if (unshown_) {
      predictions_ = comparison_.Render(*scores_);
      ++renderings_;
      unshown_ = false;
    }
    // TensorBoard keeps every picture, so it gets them ever more rarely.
    if (renderings_ > logged_renderings_ &&
        (closing || std::has_single_bit(renderings_))) {
      RETURN_IF_ERROR(AddImages("truth_and_predictions", predictions_));
      logged_renderings_ = renderings_;
    }
    return Replace(
        "report.html",
        ResultsPage(
            {.title = std::string(NameOf(RealPath(folder_))),
             .subtitle = fmt::format(
                 "Epoch {} of {}, with {} at {}", LastOf(kEpochColumn),
                 experiment_.training.epochs,
                 Counted(std::ssize(experiment_.classes), "class", "classes"),
                 ToString(experiment_.input.size)),
             .classes = experiment_.classes,
             .epochs = rows_,
             .scores = scores_ ? &*scores_ : nullptr,
             .predictions = predictions_,
             .batch = batch_}));
  }

  const std::string folder_;
  const Experiment experiment_;
  const Dialect dialect_;
  StatusLog& status_;
  std::vector<EpochRow> rows_;
  std::optional<EventFile> events_;

  std::optional<Scores> scores_;  // The latest of this sitting.
  Comparison comparison_;
  bool unshown_ = false;  // Whether `predictions_` lag behind those two.
  std::vector<Picture> predictions_;
  std::vector<Picture> batch_;
  unsigned renderings_ = 0;
  unsigned logged_renderings_ = 0;
  double next_page_s_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TrainingReport>> TrainingReport::Open(
    const std::string& folder, const Experiment& experiment, StatusLog& status,
    std::string_view history) {
  ASSIGN_OR_RETURN(std::vector<EpochRow> rows,
                   ParseHistory(history, experiment.classes.size()));
  auto report = std::make_unique<FolderReport>(folder, experiment, status,
                                               std::move(rows));
  RETURN_IF_ERROR(report->Rewind());
  RETURN_IF_ERROR(report->WriteTables());
  RETURN_IF_ERROR(
      ReplaceFile(JoinPath(folder, "model_output_labels.txt"),
                  fmt::format("{}", fmt::join(experiment.classes, "\n"))));
  return report;
}

}  // namespace ds
