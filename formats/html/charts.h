// Charts as figures for HtmlPage. All text is escaped.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace ds {

struct Series {
  std::string name;
  // (x, y), in the order they are joined. One that is not finite is left out.
  std::vector<std::pair<double, double>> points;
};

struct LineChart {
  std::string title;
  std::string x_label;
  std::vector<Series> series;
  bool logarithmic = false;  // The y axis. It then leaves out y <= 0 as well.
};

// Empty if there is no point to draw. Linear axes start at 0.
std::string ToHtml(const LineChart& chart);

struct Bar {
  std::string name;
  double value = 0;
  std::string text;  // The value, as it is shown.
};

struct BarChart {
  std::string title;
  std::vector<Bar> bars;
  double full = 0;  // The value that fills a row, if none is larger.
};

std::string ToHtml(const BarChart& chart);

}  // namespace ds
