// All that a run writes into its results folder while it trains.
#pragma once

#include <memory>
#include <string>

#include "train/data/batch.h"
#include "train/report/training_report.h"
#include "train/run/checkpoint.h"
#include "train/run/validation.h"

namespace ds {

// Only the leader's is opened. The others' write nothing.
class Scribe {
 public:
  // `input` must outlive it.
  explicit Scribe(const TrainingInput& input) : input_(input) {}

  // As TrainingReport's.
  absl::Status Open(std::string results, StatusLog& status,
                    std::string_view history);
  absl::Status Close();

  absl::Status ShowBatch(const Batch& batch);
  void ListBatch(const Batch& batch, int64_t step) const;  // On every rank.
  void ShowPredictions(const Validation& validation);

  // Prints the epoch's line too.
  absl::Status Record(const EpochRecord& record, int skipped_steps);

  absl::Status Save(Checkpoint checkpoint);

  // `name` is "best" or "last".
  absl::Status Save(const Model& model, std::string_view name) const;
  std::string ModelPath(std::string_view name) const;

 private:
  const TrainingInput& input_;
  std::string results_;
  std::unique_ptr<TrainingReport> report_;
};

}  // namespace ds
