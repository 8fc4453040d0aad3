#include "train/report/score_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "base/text.h"

namespace ds {
namespace {

constexpr size_t kConfusionsShown = 5;

std::string YoloTable(const Scores& scores) {
  const std::string stars = std::string(31, '*') + '\n';
  std::string table = stars;
  for (const ClassScores& one : scores.classes) {
    table += fmt::format("{:<13} AP    {:.5f}\n", one.name, one.ap);
  }
  return table + fmt::format("{:14}mAP   {:.5f}\n", "", scores.mean_ap) + stars;
}

std::string DetectNetTable(const Scores& scores) {
  Table rows;
  for (const ClassScores& one : scores.classes) {
    rows.push_back({one.name, fmt::format("{:.4f}", 100 * one.ap)});
  }
  std::ranges::sort(rows);
  rows.insert(rows.begin(), {"class name", "average precision (in %)"});
  return fmt::format("Mean average_precision (in %): {:.4f}\n\n{}",
                     100 * scores.mean_ap, FormatTable(rows));
}

std::string Confusions(const Scores& scores) {
  if (scores.confusion.empty()) return "";
  std::vector<std::tuple<int, size_t, size_t>> cells;
  for (size_t truth = 0; truth < scores.classes.size(); ++truth) {
    for (size_t found = 0; found < scores.classes.size(); ++found) {
      const int count = scores.confusion[truth][found];
      if (truth != found && count > 0) cells.emplace_back(count, truth, found);
    }
  }
  std::ranges::sort(cells, std::greater());
  cells.resize(std::min(cells.size(), kConfusionsShown));
  std::string text = cells.empty() ? "" : "\n";
  for (const auto& [count, truth, found] : cells) {
    text += fmt::format("{} was taken for {} {}\n", scores.classes[truth].name,
                        scores.classes[found].name, Counted(count, "time"));
  }
  return text;
}

}  // namespace

Dialect DialectOf(const decltype(Experiment::detector)& detector) {
  return std::holds_alternative<DetectNetConfig>(detector) ? Dialect::kDetectNet
                                                           : Dialect::kYolo;
}

std::string FormatFigure(double value) {
  return std::isnan(value) ? "-" : fmt::format("{:.4f}", value);
}

Table CocoRows(const Scores& scores) {
  Table rows = {{""}, {"COCO"}};
  for (size_t i = 0; i < kCocoFigures.size(); ++i) {
    rows[0].emplace_back(kCocoFigures[i]);
    rows[1].push_back(FormatFigure(scores.coco[i]));
  }
  return rows;
}

Table ClassRows(const Scores& scores) {
  Table rows = {{"class", "objects", "AP", "AP50", "AP50-95", "threshold",
                 "precision", "recall", "F1"}};
  for (const ClassScores& one : scores.classes) {
    std::vector<std::string> row = {one.name, WithCommas(one.objects)};
    const OperatingPoint best =
        one.best.value_or(OperatingPoint{NAN, NAN, NAN, NAN});
    // Rounded down, or it would lose the detection that it was taken from.
    const double threshold = std::floor(best.threshold * 1e4f) / 1e4;
    for (const double value : {one.ap, one.ap50, one.ap50_95, threshold,
                               best.precision, best.recall, best.f1}) {
      row.push_back(FormatFigure(value));
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string ApTable(const Scores& scores, Dialect dialect) {
  return dialect == Dialect::kYolo ? YoloTable(scores) : DetectNetTable(scores);
}

std::string DetailTables(const Scores& scores) {
  return FormatTable(ClassRows(scores)) + '\n' + FormatTable(CocoRows(scores)) +
         Confusions(scores);
}

}  // namespace ds
