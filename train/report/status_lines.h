// Results as JSON: what TAO's two dialects put into status.json, and scores.
#pragma once

#include <string>

#include "base/status.h"
#include "formats/status_log.h"
#include "train/report/score_tables.h"
#include "train/report/training_report.h"

namespace ds {

// The line at the end of an epoch, one of `epoch_count`.
absl::Status LogEpoch(const EpochRecord& record, int epoch_count,
                      Dialect dialect, StatusLog& status);

// Sets what `evaluate` reports on the lines that follow.
void SetScores(const Scores& scores, Dialect dialect, StatusLog& status);

// Takes the lines of epochs after `last_epoch` out of the folder's status.json,
// and a line that a killed run left unfinished. Other tasks' lines stay.
absl::Status ForgetEpochs(const std::string& folder, int last_epoch);

// All of them, for evaluation.json. What is NaN becomes null.
std::string ScoresJson(const Scores& scores);

// As Python prints a timedelta: "0:12:31.250000", "1 day, 2:03:04".
std::string PythonDuration(double seconds);

}  // namespace ds
