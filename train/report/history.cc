#include "train/report/history.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>

#include "base/text.h"

namespace ds {
namespace {

// With the digits that a float has. Counts stay exact.
std::string Number(double value, std::string_view missing) {
  if (std::isnan(value)) return std::string(missing);
  if (value == std::floor(value)) return fmt::format("{}", value);
  return fmt::format("{}", static_cast<float>(value));
}

std::string CsvField(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

}  // namespace

std::string FormatHistory(std::span<const EpochRow> rows) {
  std::string text;
  for (const EpochRow& row : rows) {
    text += fmt::format("{}\n", fmt::join(row, " "));
  }
  return text;
}

absl::StatusOr<std::vector<EpochRow>> ParseHistory(std::string_view text,
                                                   size_t class_count) {
  std::vector<EpochRow> rows;
  for (const std::string_view line : SplitLines(text)) {
    EpochRow& row = rows.emplace_back();
    for (const std::string_view field : SplitFields(line)) {
      double value = 0;
      if (std::from_chars(field.begin(), field.end(), value).ptr ==
          field.end()) {
        row.push_back(value);
      }
    }
    if (row.size() != kFirstApColumn + class_count) {
      return BadInput(
          {}, "the checkpoint's history is not that of a run with {}",
          Counted(static_cast<int64_t>(class_count), "class", "classes"));
    }
  }
  return rows;
}

std::string MetricsCsv(std::span<const EpochRow> rows) {
  std::string csv = fmt::format(
      "{}\n", fmt::join(std::span(kColumnNames).first(kBoxLossColumn), ","));
  for (const EpochRow& row : rows) {
    for (int column = 0; column < kBoxLossColumn; ++column) {
      csv += Number(row[column], "");
      csv += column + 1 < kBoxLossColumn ? ',' : '\n';
    }
  }
  return csv;
}

std::string TaoCsv(std::span<const EpochRow> rows,
                   std::span<const std::string> classes) {
  // Keras sorts the columns that follow the epoch.
  std::map<std::string, size_t> columns = {
      {"loss", kLossColumn},
      {"lr", kRateColumn},
      {"mAP", kMeanApColumn},
      {"validation_loss", kValidationLossColumn}};
  for (size_t i = 0; i < classes.size(); ++i) {
    columns["AP_" + classes[i]] = kFirstApColumn + i;
  }
  std::string csv = "epoch";
  for (const auto& [name, column] : columns) csv += ',' + CsvField(name);
  for (const EpochRow& row : rows) {
    csv += "\r\n" + Number(row[kEpochColumn], "nan");
    for (const auto& [name, column] : columns) {
      csv += ',' + Number(row[column], "nan");
    }
  }
  return csv + "\r\n";
}

}  // namespace ds
