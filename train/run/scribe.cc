#include "train/run/scribe.h"

#include "base/console.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"
#include "train/data/pictures.h"
#include "train/network/model_file.h"
#include "train/ranks/voice.h"
#include "train/report/score_tables.h"

namespace ds {

absl::Status Scribe::Open(std::string results, StatusLog& status,
                          std::string_view history) {
  results_ = std::move(results);
  ASSIGN_OR_RETURN(report_, TrainingReport::Open(results_, input_.experiment,
                                                 status, history));
  return absl::OkStatus();
}

absl::Status Scribe::Close() {
  return report_ ? report_->Close() : absl::OkStatus();
}

absl::Status Scribe::ShowBatch(const Batch& batch) {
  if (!report_) return absl::OkStatus();
  return report_->ShowBatch(PicturesOf(batch, input_.experiment));
}

void Scribe::ListBatch(const Batch& batch, int64_t step) const {
  for (const BatchImage& image : batch.shown)
    Warn("Step {} shows {}", step, input_.training.samples[image.sample].name);
}

void Scribe::ShowPredictions(const Validation& validation) {
  if (report_)
    report_->ShowPredictions(input_.validation, validation.detections);
}

absl::Status Scribe::Record(const EpochRecord& record, int skipped_steps) {
  if (!report_) return absl::OkStatus();
  std::string line =
      fmt::format("Epoch {}/{}: loss {:.5g}, rate {:.3g}, {:.1f} images/s",
                  record.epoch, input_.experiment.training.epochs, record.loss,
                  record.lr, record.images_per_s);
  if (skipped_steps > 0) {
    line += fmt::format(", {} skipped for a loss that was not finite",
                        Counted(skipped_steps, "step"));
  }
  if (record.scores) {
    line += fmt::format(
        ", mAP50 {:.3f}, mAP50-95 {:.3f}\n{}", record.scores->map50(),
        record.scores->map50_95(),
        ApTable(*record.scores, DialectOf(input_.experiment.detector)));
  }
  PrintNotice(Trim(line));
  return report_->Record(record);
}

absl::Status Scribe::Save(Checkpoint checkpoint) {
  if (!report_) return absl::OkStatus();
  checkpoint.state.history = report_->History();
  return SaveCheckpoint(results_, std::move(checkpoint),
                        input_.experiment.training.start.path);
}

absl::Status Scribe::Save(const Model& model, std::string_view name) const {
  if (!report_) return absl::OkStatus();
  const std::string path = ModelPath(name);
  RETURN_IF_ERROR(MakeFolders(std::string(FolderOf(path))));
  return SaveModel(path, model);
}

std::string Scribe::ModelPath(std::string_view name) const {
  return JoinPath(results_, fmt::format("weights/{}.safetensors", name));
}

}  // namespace ds
