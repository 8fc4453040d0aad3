#include "formats/html/page.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

namespace ds {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128;
  --muted: #626b76; --line: #dfe3e8; --accent: #2f7ed8 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e3e7ec; --muted: #98a1ac; --line: #323942 }
}
body { max-width: 1180px; margin: 0 auto; padding: 24px; color: var(--ink);
  background: var(--paper); font: 15px/1.5 system-ui, sans-serif }
h1 { font-size: 24px; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 18px; margin: 36px 0 12px; border-bottom: 1px solid var(--line) }
.muted, figcaption { color: var(--muted) }
.grid { display: grid; gap: 20px; align-items: start;
  grid-template-columns: repeat(auto-fill, minmax(min(var(--cell, 340px), 100%), 1fr)) }
figure { margin: 0; min-width: 0 }
figcaption { font-size: 13px; overflow-wrap: anywhere }
img, svg { display: block; max-width: 100% }
.scroll { overflow-x: auto; margin: 12px 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 3px 10px; text-align: right; border-bottom: 1px solid var(--line) }
th:first-child, td:first-child { text-align: left }
.chart figcaption { color: var(--ink); font-weight: 600; font-size: 14px }
.chart text { fill: var(--muted); font-size: 13px }
.chart line { stroke: var(--line) }
.chart polyline { fill: none; stroke-width: 2; stroke-linejoin: round }
.legend { font-size: 13px }
.legend span { display: inline-block; margin-right: 12px }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr auto;
  gap: 3px 10px; align-items: center; font-size: 13px; overflow-wrap: anywhere }
.bars i { height: 12px; min-width: 1px; background: var(--accent) }
)";

}  // namespace

std::string EscapeHtml(std::string_view text) {
  std::string html;
  html.reserve(text.size());
  for (const char c : text) {
    if (!std::string_view("&<>\"'").contains(c)) {
      html += c;
    } else {
      html += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return html;
}

std::string HtmlPage(std::string_view title, std::string_view body_html,
                     std::string_view extra_css) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}{2}</style>
<h1>{0}</h1>
{3}</html>
)",
                     EscapeHtml(title), kStyle, extra_css, body_html);
}

std::string HtmlTable(std::span<const std::vector<std::string>> rows) {
  std::string html = "<div class=\"scroll\"><table>\n";
  for (size_t i = 0; i < rows.size(); ++i) {
    html += "<tr>";
    for (const std::string& cell : rows[i]) {
      html +=
          fmt::format("<{0}>{1}</{0}>", i == 0 ? "th" : "td", EscapeHtml(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string HtmlPicture(std::string_view jpeg, std::string_view caption) {
  return fmt::format(
      "<figure><img src=\"data:image/jpeg;base64,{0}\" alt=\"{1}\">"
      "<figcaption>{1}</figcaption></figure>\n",
      absl::Base64Escape({jpeg.data(), jpeg.size()}), EscapeHtml(caption));
}

}  // namespace ds
