#include "validate/output/html.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <opencv2/core.hpp>

#include "base/parallel.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/text.h"
#include "formats/dataset/statistics.h"
#include "formats/html/charts.h"
#include "formats/html/page.h"
#include "formats/image/draw.h"
#include "formats/image/image.h"
#include "validate/output/excerpt.h"
#include "validate/rule.h"

namespace ds {
namespace {

constexpr int kPictureSide = 400;
constexpr size_t kMaxPictures = 4;  // Of one finding.
constexpr size_t kMaxBars = 20;

constexpr std::string_view kStyle = R"(
.badge{font-size:.75rem;font-weight:600;padding:.15em .6em;border-radius:1em;color:#fff;vertical-align:middle}
.error{background:#c62828}.warning{background:#a35f00}.note{background:#22709c}
.index{list-style:none;padding:0;line-height:2}
.cards{display:flex;flex-wrap:wrap;gap:1rem;align-items:flex-start}
.card{box-sizing:border-box;flex:0 1 calc(50% - .5rem);min-width:18rem;padding:.75rem;border:1px solid #8885;border-radius:6px;overflow-wrap:anywhere}
.card p{margin:.3rem 0}.card pre{margin:.4rem 0;padding:.4rem;background:#8882;white-space:pre-wrap}
.pictures{display:grid;grid-template-columns:1fr 1fr;gap:.5rem}
.pictures figure{margin:0}.pictures figure:only-child{grid-column:span 2}
.pictures img{width:auto;max-width:100%;max-height:300px}
.positions svg{width:100%;max-width:18rem;background:#8881}
)";

std::string Text(std::string_view text) { return EscapeHtml(Printable(text)); }

std::string Badge(Severity severity) {
  return fmt::format(R"(<span class="badge {0}">{0}</span>)",
                     ToString(severity));
}

// The boxes in question are red, and the others grey. A small one gets a frame.
// What a model sees is green.
std::string Picture(const Finding& finding, const Sample& sample,
                    const std::vector<const Object*>& marked) {
  if (!sample.header) return "";
  const Evidence& evidence = *finding.evidence;
  std::vector<LabelledBox> boxes =
      LabelledBoxesOf(sample, evidence.dataset.classes);
  if (!marked.empty() || finding.sighting) {
    for (LabelledBox& box : boxes) box = {box.box, "", LabelledBox::kGrey};
  }
  const float reach =
      std::max(sample.size()->width, sample.size()->height) / 30.f;
  for (const Object* object : marked) {
    Box box = sample.BoxOf(*object);
    if (std::abs(box.Width()) < reach / 2 &&
        std::abs(box.Height()) < reach / 2) {
      boxes.push_back({box, "", LabelledBox::kRed});
      box = {box.x_min - reach, box.y_min - reach, box.x_max + reach,
             box.y_max + reach};
    }
    boxes.push_back({box, evidence.ClassOf(*object), LabelledBox::kRed});
  }
  if (finding.sighting) {
    boxes.push_back({.box = finding.sighting->box,
                     .text = "model: " + finding.sighting->name,
                     .rgb = {{0, 170, 60}}});
  }
  const absl::StatusOr<cv::Mat> pixels =
      RenderBoxes(sample.image, boxes, kPictureSide);
  if (!pixels.ok()) return "";
  const absl::StatusOr<std::string> jpeg = EncodeJpeg(*pixels, 80);
  const std::string split = sample.split.empty() ? "" : sample.split + ": ";
  return jpeg.ok() ? HtmlPicture(*jpeg, Printable(split + sample.name)) : "";
}

std::string Pictures(const Finding& finding) {
  if (finding.evidence == nullptr) return "";
  std::vector<std::pair<const Sample*, std::vector<const Object*>>> shown;
  const auto show = [&](const Sample* sample, const Object* object) {
    if (sample == nullptr) return;
    if (shown.empty() || shown.back().first != sample)
      shown.push_back({sample, {}});
    if (object != nullptr) shown.back().second.push_back(object);
  };
  show(finding.sample, finding.object);
  for (const Related& related : finding.related)
    show(related.sample, related.object);
  shown.resize(std::min(shown.size(), kMaxPictures));
  std::string html;
  for (const auto& [sample, objects] : shown)
    html += Picture(finding, *sample, objects);
  return html.empty() ? ""
                      : fmt::format(R"(<div class="pictures">{}</div>)", html);
}

std::string Card(const Finding& finding) {
  std::string html =
      fmt::format(R"(<div class="card"><p><code>{}</code></p><p>{}</p>)",
                  Text(ToString(finding.at)), Text(finding.message));
  const RunContext disk;
  if (const auto excerpt = Excerpts(disk).Of(finding)) {
    html += fmt::format(
        "<pre>{}<mark>{}</mark>{}</pre>", EscapeHtml(excerpt->before),
        EscapeHtml(excerpt->marked), EscapeHtml(excerpt->after));
  }
  for (size_t i = 0; i < std::min(finding.related.size(), kMaxPictures); ++i) {
    html += fmt::format(R"(<p class="muted"><code>{}</code> {}</p>)",
                        Text(ToString(finding.related[i].at)),
                        Text(finding.related[i].note));
  }
  if (!finding.hint.empty())
    html += fmt::format("<p>To mend: {}</p>", Text(finding.hint));
  return html + Pictures(finding) + "</div>\n";
}

std::string Section(std::span<const Finding> group, size_t number,
                    size_t per_rule) {
  const Rule& rule = *group[0].rule;
  std::string html = fmt::format(
      "<h2 id=\"rule-{}\">{} {}</h2>\n<p class=\"muted\">{} To mend: "
      "{}.</p>\n<div class=\"cards\">\n",
      number, Badge(group[0].severity), rule.name, Text(rule.why),
      Text(rule.hint));
  std::vector<std::string> cards(std::min(group.size(), per_rule));
  ParallelFor(cards.size(), [&](size_t i) { cards[i] = Card(group[i]); });
  for (const std::string& card : cards) html += card;
  html += "</div>\n";
  if (group.size() > cards.size()) {
    html += fmt::format("<p class=\"muted\">And {} more.</p>\n",
                        WithCommas(group.size() - cards.size()));
  }
  return html;
}

Bar BarOf(std::string_view name, int64_t count) {
  return {Printable(Shortened(name)), static_cast<double>(count),
          WithCommas(count)};
}

// The largest first; the tail becomes one bar.
std::string RankedChart(std::string title,
                        const std::map<std::string, int64_t>& counts) {
  std::vector<Bar> bars;
  bars.reserve(counts.size());
  for (const auto& [name, count] : counts) bars.push_back(BarOf(name, count));
  std::ranges::stable_sort(bars, std::greater(), &Bar::value);
  if (bars.size() > kMaxBars) {
    int64_t rest = 0;
    for (size_t i = kMaxBars - 1; i < bars.size(); ++i) rest += bars[i].value;
    bars[kMaxBars - 1] =
        BarOf(fmt::format("{} others", bars.size() - kMaxBars + 1), rest);
    bars.resize(kMaxBars);
  }
  return ToHtml(BarChart{std::move(title), std::move(bars)});
}

std::string PositionChart(std::span<const Dataset* const> datasets) {
  constexpr int kCells = 24;
  const auto cell = [](float share) {
    return static_cast<int>(std::clamp(share * kCells, 0.f, kCells - 1.f));
  };
  std::array<int64_t, size_t{kCells} * kCells> counts = {};
  for (const Dataset* dataset : datasets) {
    for (const Sample& sample : dataset->samples) {
      const std::optional<Size> size = sample.size();
      for (const Object& object : sample.objects) {
        const Box box = sample.BoxOf(object);
        if (!size || object.ignore) continue;
        const float x = (box.x_min + box.x_max) / 2 / size->width;
        const float y = (box.y_min + box.y_max) / 2 / size->height;
        if (std::isfinite(x + y)) ++counts[cell(y) * kCells + cell(x)];
      }
    }
  }
  const double most = std::ranges::max(counts);
  std::string cells;
  for (int i = 0; i < std::ssize(counts); ++i) {
    if (counts[i] == 0) continue;
    cells += fmt::format(
        R"(<rect x="{}" y="{}" width="1" height="1" opacity="{:.2f}"/>)",
        i % kCells, i / kCells, std::sqrt(counts[i] / most));
  }
  return fmt::format(
      R"(<figure class="positions"><figcaption>Where the boxes' centres lie</figcaption>)"
      R"(<svg viewBox="0 0 {0} {0}" fill="#2f7ed8" shape-rendering="crispEdges">{1}</svg></figure>)",
      kCells, cells);
}

std::string Charts(std::span<const Dataset* const> datasets) {
  constexpr auto& kLimits = Statistics::kSideLimits;
  std::map<std::string, int64_t> classes;
  std::map<std::string, int64_t> image_sizes;
  std::array<int64_t, kLimits.size() + 1> sides = {};
  for (const Dataset* dataset : datasets) {
    const Statistics statistics = Measure(*dataset);
    for (size_t i = 0; i < dataset->classes.size(); ++i) {
      classes[dataset->classes[i]] += statistics.total.class_boxes[i];
    }
    for (const auto& [size, count] : statistics.image_sizes)
      image_sizes[ToString(size)] += count;
    for (size_t i = 0; i < sides.size(); ++i)
      sides[i] += statistics.box_sides[i];
  }
  if (classes.empty()) return "";
  BarChart box_sizes = {"Boxes by size (root of the area)"};
  for (size_t i = 0; i < kLimits.size(); ++i) {
    box_sizes.bars.push_back(
        BarOf(fmt::format("under {} px", kLimits[i]), sides[i]));
  }
  box_sizes.bars.push_back(BarOf("larger", sides.back()));
  return fmt::format(
      "<h2 id=\"data\">The data</h2>\n<div class=\"grid\">{}{}{}{}</div>\n",
      RankedChart("Boxes by class", classes), ToHtml(box_sizes),
      RankedChart("Images by size", image_sizes), PositionChart(datasets));
}

}  // namespace

absl::Status CheckReportName(const std::string& path) {
  if (LowerCase(ExtensionOf(path)).starts_with(".htm")) return absl::OkStatus();
  return CannotRun("--report needs a name that ends in .html, not {}", path);
}

std::string FindingsAsHtml(std::string_view title,
                           std::span<const Finding> findings,
                           const Summary& summary,
                           std::span<const Dataset* const> datasets,
                           size_t per_rule) {
  std::string body;
  for (const std::string& line : summary.Lines())
    body += fmt::format("<p>{}</p>\n", Text(line));
  const std::vector<std::span<const Finding>> groups = GroupByRule(findings);
  body += "<ul class=\"index\">\n";
  for (size_t i = 0; i < groups.size(); ++i) {
    body += fmt::format("<li>{} <a href=\"#rule-{}\">{}</a> ({})</li>\n",
                        Badge(groups[i][0].severity), i,
                        groups[i][0].rule->name, WithCommas(groups[i].size()));
  }
  body += "</ul>\n";
  for (size_t i = 0; i < groups.size(); ++i)
    body += Section(groups[i], i, per_rule);
  return HtmlPage(Printable(title), body + Charts(datasets), kStyle);
}

}  // namespace ds
