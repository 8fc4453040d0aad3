#include "train/report/pages.h"

#include <algorithm>
#include <cmath>

#include "base/console.h"
#include "formats/html/charts.h"
#include "formats/html/page.h"
#include "train/report/score_tables.h"

namespace ds {
namespace {

// More curves than colours, or a matrix wider than the page, help nobody.
constexpr size_t kCurvesShown = 10;
constexpr size_t kMatrixClassesShown = 30;

std::string Section(std::string_view title, std::string_view html) {
  return html.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", title, html);
}

std::string Note(std::string_view text) {
  return fmt::format("<p class=\"muted\">{}</p>\n", EscapeHtml(text));
}

std::string Grid(std::string_view html, int cell_width) {
  if (html.empty()) return "";
  return fmt::format("<div class=\"grid\" style=\"--cell:{}px\">\n{}</div>\n",
                     cell_width, html);
}

std::string Gallery(std::span<const Picture> pictures, int cell_width) {
  std::string html;
  for (const Picture& picture : pictures) {
    html += HtmlPicture(picture.jpeg, picture.caption);
  }
  return Grid(html, cell_width);
}

std::string Curves(std::span<const EpochRow> epochs) {
  const auto chart = [&](std::string title, const std::vector<Column>& columns,
                         bool logarithmic = false) {
    LineChart lines = {std::move(title), "epoch", {}, logarithmic};
    for (const Column column : columns) {
      Series& series = lines.series.emplace_back();
      if (columns.size() > 1) series.name = kColumnNames[column];
      for (const EpochRow& row : epochs) {
        series.points.emplace_back(row[kEpochColumn], row[column]);
      }
    }
    return ToHtml(lines);
  };
  return Grid(
      chart("Loss",
            {kLossColumn, kBoxLossColumn, kObjectLossColumn, kClassLossColumn,
             kValidationLossColumn},
            true) +
          chart("Mean average precision", {kMap50Column, kMap50To95Column}) +
          chart("Learning rate", {kRateColumn}) +
          chart("Images per second", {kSpeedColumn}),
      260);
}

const EpochRow* LastValidated(std::span<const EpochRow> epochs) {
  const EpochRow* last = nullptr;
  for (const EpochRow& row : epochs) {
    if (!std::isnan(row[kMeanApColumn])) last = &row;
  }
  return last;
}

std::string Summary(std::span<const EpochRow> epochs) {
  if (epochs.empty()) return "";
  const EpochRow& best = *std::ranges::max_element(
      epochs, {},
      [](const EpochRow& row) { return std::fmax(row[kMap50To95Column], -1); });
  Table rows = {{"", "epoch", "step", "time", "loss", "mAP50", "mAP50-95"}};
  const auto add = [&](std::string name, const EpochRow& row) {
    rows.push_back({std::move(name), fmt::format("{}", row[kEpochColumn]),
                    fmt::format("{}", row[kStepColumn]),
                    FormatDuration(row[kElapsedColumn]),
                    fmt::format("{:.5g}", row[kLossColumn]),
                    FormatFigure(row[kMap50Column]),
                    FormatFigure(row[kMap50To95Column])});
  };
  add("last", epochs.back());
  if (!std::isnan(best[kMap50To95Column])) add("best", best);
  return HtmlTable(rows);
}

// A resumed run knows the APs from its history before it has validated again.
std::string ApBars(const PageContent& content) {
  const EpochRow* row = LastValidated(content.epochs);
  if (!row && !content.scores) return "";
  BarChart chart = {.title = "AP per class", .full = 1};
  if (row) chart.title += fmt::format(", epoch {}", (*row)[kEpochColumn]);
  for (size_t i = 0; i < content.classes.size(); ++i) {
    const double ap =
        row ? (*row)[kFirstApColumn + i] : content.scores->classes[i].ap;
    chart.bars.push_back({content.classes[i], ap, FormatFigure(ap)});
  }
  return ToHtml(chart);
}

std::string Titled(std::string_view title, const Scores& scores, size_t shown) {
  if (scores.classes.size() <= shown) return std::string(title);
  return fmt::format("{}, the {} commonest classes", title, shown);
}

std::string PrecisionChart(const Scores& scores) {
  LineChart chart = {Titled("Precision", scores, kCurvesShown), "recall"};
  for (const size_t label : scores.Commonest(kCurvesShown)) {
    const ClassScores& one = scores.classes[label];
    Series& series = chart.series.emplace_back(Series{one.name});
    for (int percent = 0; one.objects > 0 && percent <= 100; ++percent) {
      series.points.emplace_back(percent / 100.0, one.curve[percent]);
    }
  }
  return ToHtml(chart);
}

std::string ConfusionTable(const Scores& scores) {
  if (scores.confusion.empty()) return "";
  std::vector<size_t> labels = scores.Commonest(kMatrixClassesShown);
  const size_t nothing = scores.classes.size();
  labels.push_back(nothing);
  Table rows = {{""}};
  for (const size_t truth : labels) {
    const bool real = truth != nothing;
    rows[0].push_back(real ? scores.classes[truth].name : "(missed)");
    rows.push_back({real ? scores.classes[truth].name : "(no object)"});
    for (const size_t found : labels) {
      const int count = scores.confusion[truth][found];
      rows.back().push_back(count > 0 ? std::to_string(count) : "");
    }
  }
  return Section(Titled("Confusion", scores, kMatrixClassesShown),
                 Note("Each row shows what a class was taken for, at the "
                      "thresholds above.") +
                     HtmlTable(rows));
}

std::string Accuracy(const PageContent& content) {
  const Scores* scores = content.scores;
  if (!scores) return Section("Accuracy", Grid(ApBars(content), 420));
  return Section("Accuracy",
                 Grid(ApBars(content) + PrecisionChart(*scores), 340) +
                     HtmlTable(ClassRows(*scores)) +
                     HtmlTable(CocoRows(*scores))) +
         ConfusionTable(*scores);
}

}  // namespace

std::string ResultsPage(const PageContent& content) {
  return HtmlPage(
      content.title,
      Note(content.subtitle) + Summary(content.epochs) +
          Section("Training", Curves(content.epochs)) + Accuracy(content) +
          Section("Truth (left) and predictions (right)",
                  Gallery(content.predictions, 520)) +
          Section("An augmented batch", Gallery(content.batch, 260)));
}

}  // namespace ds
