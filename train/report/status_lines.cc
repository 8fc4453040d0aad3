#include "train/report/status_lines.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr char kMeanAp[] = "mean average precision";

std::string Text(double value) {
  return std::isnan(value) ? "nan"
                           : fmt::format("{}", static_cast<float>(value));
}

void SetEpochFigures(const EpochRecord& record, Dialect dialect,
                     StatusLog& status) {
  if (dialect == Dialect::kDetectNet) {
    status.graphical = {{"loss", record.loss},
                        {"learning_rate", Text(record.lr)}};
    if (!record.scores) return;
    SetScores(*record.scores, dialect, status);
    if (std::isnan(record.validation_loss)) return;
    status.kpi.emplace(status.kpi.begin(), "validation cost",
                       record.validation_loss);
    return;
  }
  const std::string mean_ap =
      Text(record.scores ? record.scores->mean_ap : NAN);
  status.graphical = {{"loss", Text(record.loss)},
                      {"learning_rate", Text(record.lr)},
                      {"validation_loss", Text(record.validation_loss)},
                      {kMeanAp, mean_ap}};
  status.kpi = {{kMeanAp, mean_ap}};
}

}  // namespace

std::string PythonDuration(double seconds) {
  const int64_t micros = std::llround(std::max(seconds, 0.0) * 1e6);
  const int64_t whole = micros / 1'000'000;
  const int64_t days = whole / 86'400;
  return fmt::format(
      "{}{}:{:02}:{:02}{}", days > 0 ? Counted(days, "day") + ", " : "",
      whole / 3600 % 24, whole / 60 % 60, whole % 60,
      micros % 1'000'000 ? fmt::format(".{:06}", micros % 1'000'000) : "");
}

void SetScores(const Scores& scores, Dialect dialect, StatusLog& status) {
  if (dialect == Dialect::kYolo) {
    status.kpi = {{"mAP", scores.mean_ap}};
    return;
  }
  status.kpi = {{kMeanAp, 100 * scores.mean_ap}};
  StatusLog::Fields& classes = status.categorical["average_precision"] = {};
  for (const ClassScores& one : scores.classes) {
    classes.emplace_back(one.name, 100 * one.ap);
  }
}

std::string ScoresJson(const Scores& scores) {
  using Json = nlohmann::ordered_json;
  Json json = {{"mAP", scores.mean_ap},
               {"mAP50", scores.map50()},
               {"mAP50_95", scores.map50_95()}};
  for (size_t i = 0; i < kCocoFigures.size(); ++i) {
    json["coco"][kCocoFigures[i]] = scores.coco[i];
  }
  for (const ClassScores& one : scores.classes) {
    Json best;
    if (one.best) {
      best = {{"threshold", one.best->threshold},
              {"precision", one.best->precision},
              {"recall", one.best->recall},
              {"f1", one.best->f1}};
    }
    json["classes"].push_back({{"name", one.name},
                               {"objects", one.objects},
                               {"AP", one.ap},
                               {"AP50", one.ap50},
                               {"AP50_95", one.ap50_95},
                               {"best", best},
                               {"precision_curve", one.curve}});
  }
  json["confusion"] = scores.confusion;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

absl::Status LogEpoch(const EpochRecord& record, int epoch_count,
                      Dialect dialect, StatusLog& status) {
  SetEpochFigures(record, dialect, status);
  // The mean, so that epochs with and without validation even out.
  const double epoch_s = record.elapsed_s / std::max(record.epoch, 1);
  return status.Running(
      "Training loop in progress",
      {{"epoch", int64_t{record.epoch}},
       {"max_epoch", int64_t{epoch_count}},
       {"time_per_epoch", PythonDuration(epoch_s)},
       {"eta", PythonDuration(epoch_s * (epoch_count - record.epoch))}});
}

absl::Status ForgetEpochs(const std::string& folder, int last_epoch) {
  const std::string path = JoinPath(folder, "status.json");
  if (!IsFile(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::string kept;
  for (const std::string_view line : SplitLines(text)) {
    const auto json =
        nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!json.is_object()) continue;
    if (json.contains("epoch") && json["epoch"] > last_epoch) continue;
    kept.append(line) += '\n';
  }
  return kept == text ? absl::OkStatus() : ReplaceFile(path, kept);
}

}  // namespace ds
