#include "formats/html/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include "formats/html/page.h"

namespace ds {
namespace {

constexpr int kWidth = 360;
constexpr int kHeight = 230;
constexpr int kLeft = 58;
constexpr int kRight = kWidth - 14;
constexpr int kTop = 10;
constexpr int kBottom = kHeight - 34;

// Legible on white and on black.
constexpr std::array<std::string_view, 10> kColors = {
    "#2f7ed8", "#e8820c", "#2a9d62", "#d8485a", "#9168d0",
    "#1aa8b8", "#a8763e", "#d867b4", "#8a9a1c", "#7f8894"};

// Runs from tick `first` to tick `last`; tick i has the value i * step.
struct Axis {
  double step = 1;
  int first = 0;
  int last = 1;

  double Place(double value, double from, double to) const {
    return std::lerp(from, to, (value / step - first) / (last - first));
  }
};

// About five steps of 1, 2 or 5 times a power of ten.
Axis AxisOver(double low, double high, double least_step) {
  const double rough = std::max((high > low ? high - low : 1) / 6, least_step);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double share = rough / power;
  const double step = power * (share > 5   ? 10
                               : share > 2 ? 5
                               : share > 1 ? 2
                                           : 1);
  const auto first = static_cast<int>(std::floor(low / step));
  return {step, first,
          std::max(first + 1, static_cast<int>(std::ceil(high / step - 1e-9)))};
}

// The points that can be drawn, with y as its axis measures it.
std::vector<Series> Drawable(const LineChart& chart) {
  std::vector<Series> drawable;
  for (const Series& series : chart.series) {
    Series kept = {.name = series.name};
    for (const auto& [x, y] : series.points) {
      const double height = chart.logarithmic ? std::log10(y) : y;
      if (std::isfinite(x + height)) kept.points.emplace_back(x, height);
    }
    if (!kept.points.empty()) drawable.push_back(std::move(kept));
  }
  return drawable;
}

std::pair<Axis, Axis> AxesOf(const std::vector<Series>& all, bool logarithmic) {
  const double start = logarithmic ? std::numeric_limits<double>::max() : 0;
  double x_low = 0;
  double x_high = 0;
  double y_low = start;
  double y_high = -start;
  bool whole = true;  // Epochs and counts get no ticks in between.
  for (const Series& series : all) {
    for (const auto& [x, y] : series.points) {
      x_low = std::min(x_low, x);
      x_high = std::max(x_high, x);
      y_low = std::min(y_low, y);
      y_high = std::max(y_high, y);
      whole &= x == std::floor(x);
    }
  }
  return {AxisOver(x_low, x_high, whole ? 1 : 0),
          AxisOver(y_low, y_high, logarithmic ? 1 : 0)};
}

std::string Grid(const Axis& x, const Axis& y, const LineChart& chart) {
  std::string svg;
  for (int tick = y.first; tick <= y.last; ++tick) {
    const double value = tick * y.step;
    svg += fmt::format(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
        R"(<text x="{0}" y="{2:.1f}" dx="-5" dy="4" text-anchor="end">{3:g}</text>)",
        kLeft, kRight, y.Place(value, kBottom, kTop),
        chart.logarithmic ? std::pow(10, value) : value);
  }
  constexpr std::string_view kLabel =
      R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)";
  for (int tick = x.first; tick <= x.last; ++tick) {
    svg += fmt::format(kLabel, x.Place(tick * x.step, kLeft, kRight),
                       kBottom + 15, fmt::format("{:g}", tick * x.step));
  }
  return svg + fmt::format(kLabel, (kLeft + kRight) / 2.0, kHeight - 4,
                           EscapeHtml(chart.x_label));
}

// With a dot at its end, so that a single point shows too.
std::string Line(const Series& series, const Axis& x, const Axis& y,
                 std::string_view color) {
  std::string points;
  double left = 0;
  double top = 0;
  for (const auto& point : series.points) {
    left = x.Place(point.first, kLeft, kRight);
    top = y.Place(point.second, kBottom, kTop);
    points += fmt::format("{:.1f},{:.1f} ", left, top);
  }
  return fmt::format(
      R"(<polyline stroke="{0}" points="{1}"><title>{2}</title></polyline>)"
      R"(<circle fill="{0}" r="2.5" cx="{3:.1f}" cy="{4:.1f}"/>)",
      color, points, EscapeHtml(series.name), left, top);
}

std::string Figure(std::string_view title, std::string_view content_html) {
  return fmt::format(
      "<figure class=\"chart\"><figcaption>{}</figcaption>{}</figure>\n",
      EscapeHtml(title), content_html);
}

}  // namespace

std::string ToHtml(const LineChart& chart) {
  const std::vector<Series> all = Drawable(chart);
  if (all.empty()) return "";
  const auto [x, y] = AxesOf(all, chart.logarithmic);
  std::string svg = Grid(x, y, chart);
  std::string legend;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string_view color = kColors[i % kColors.size()];
    svg += Line(all[i], x, y, color);
    if (all[i].name.empty()) continue;
    legend += fmt::format(R"(<span><b style="color:{}">&#9679;</b> {}</span>)",
                          color, EscapeHtml(all[i].name));
  }
  return Figure(
      chart.title,
      fmt::format(
          R"(<svg viewBox="0 0 {} {}" role="img">{}</svg><div class="legend">{}</div>)",
          kWidth, kHeight, svg, legend));
}

std::string ToHtml(const BarChart& chart) {
  double full = chart.full;
  for (const Bar& bar : chart.bars) full = std::max(full, bar.value);
  std::string rows;
  for (const Bar& bar : chart.bars) {
    rows += fmt::format(
        R"(<span>{}</span><i style="width:{:.1f}%"></i><span>{}</span>)",
        EscapeHtml(bar.name), bar.value > 0 ? 100 * bar.value / full : 0,
        EscapeHtml(bar.text));
  }
  return Figure(chart.title,
                fmt::format(R"(<div class="bars">{}</div>)", rows));
}

}  // namespace ds
