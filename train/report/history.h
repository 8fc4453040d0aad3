// The figures of all epochs so far, and the CSV files that list them.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ds {

// Those before kBoxLossColumn are metrics.csv's, in its order.
enum Column {
  kEpochColumn,
  kStepColumn,
  kElapsedColumn,
  kLossColumn,
  kRateColumn,
  kSpeedColumn,
  kDataWaitColumn,
  kMemoryColumn,
  kMap50Column,
  kMap50To95Column,
  kBoxLossColumn,
  kObjectLossColumn,
  kClassLossColumn,
  kValidationLossColumn,
  kMeanApColumn,
  kWallTimeColumn,
  kFirstApColumn,  // One follows for each class.
};

inline constexpr std::array<std::string_view, kWallTimeColumn> kColumnNames = {
    "epoch",
    "step",
    "elapsed_s",
    "loss",
    "lr",
    "images_per_s",
    "data_wait_share",
    "peak_rss_mb",
    "mAP50",
    "mAP50_95",
    "box_loss",
    "object_loss",
    "class_loss",
    "validation_loss",
    "mAP"};

// One epoch, by Column. What was not measured is NaN.
using EpochRow = std::vector<double>;

// A line for each row, and back without loss.
std::string FormatHistory(std::span<const EpochRow> rows);
absl::StatusOr<std::vector<EpochRow>> ParseHistory(std::string_view text,
                                                   size_t class_count);

std::string MetricsCsv(std::span<const EpochRow> rows);

// As TAO's YOLO writes it.
std::string TaoCsv(std::span<const EpochRow> rows,
                   std::span<const std::string> classes);

}  // namespace ds
