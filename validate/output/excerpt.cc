#include "validate/output/excerpt.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

constexpr size_t kMaxMarked = 80;
constexpr size_t kMaxAround = 40;
// A file may be one line of 400 MB, so no search goes further than this.
constexpr size_t kReach = 4096;
constexpr char kLineEnds[] = "\r\n";

std::string Shown(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  return Printable(spaced);
}

std::string Head(std::string_view text, size_t length) {
  return Shown(Shortened(text, length));
}

std::string Tail(std::string_view text, size_t length) {
  if (text.size() <= length) return Shown(text);
  text.remove_prefix(text.size() - length);
  while (!text.empty() && ContinuesCharacter(text[0])) text.remove_prefix(1);
  return "..." + Shown(text);
}

// The word at `column` of the first line of `rest`, or without one that line.
std::string_view WordAt(std::string_view rest, int column) {
  rest = rest.substr(std::min<size_t>(std::max(column - 1, 0), rest.size()),
                     kReach);
  rest = rest.substr(0, rest.find_first_of(kLineEnds));
  return column == 0 ? Trim(rest)
                     : rest.substr(0, rest.find_first_of(" \t", 1));
}

// The four numbers of a box are what rewriting all of them would touch.
std::string_view NumbersOf(std::string_view text, const Finding& finding) {
  const Format format = finding.evidence->dataset.format;
  const std::vector<TextEdit> edits = RewriteBox(
      format, *finding.sample, *finding.object, text, {-9e8, -9e8, -9e8, -9e8});
  if (edits.empty())
    return text.substr(finding.span.offset, finding.span.length);
  const auto [first, last] = std::ranges::minmax(edits, {}, &TextEdit::offset);
  size_t start = first.offset;
  size_t end = last.offset + last.length;
  if (format == Format::kVoc) {
    start = text.rfind('<', start);
    end = text.find('>', end) + 1;
  }
  return text.substr(start, end - start);
}

bool IsAboutBox(const Finding& finding) {
  return finding.object != nullptr && GroupOf(*finding.rule) == "boxes";
}

}  // namespace

void PlaceAtNumbers(std::span<Finding> findings) {
  // Every file of a dataset may have a finding, so only the last is kept.
  std::string path;
  std::string text;
  for (Finding& finding : findings) {
    if (!IsAboutBox(finding) || finding.span.length == 0) continue;
    const Format format = finding.evidence->dataset.format;
    if (format != Format::kVoc && format != Format::kCoco) continue;
    if (path != finding.at.path) {
      path = finding.at.path;
      text = finding.evidence->context.ReadText(path);
    }
    if (finding.span.offset >= text.size()) continue;
    const size_t start = NumbersOf(text, finding).data() - text.data();
    for (size_t i = finding.span.offset; i < start; ++i)
      finding.at.line += EndsLine(text, i);
  }
}

std::string_view Excerpts::MarkedPart(std::string_view text,
                                      const Finding& finding) {
  const Span span = finding.span;
  if (span.length > 0 && span.offset <= text.size()) {
    return IsAboutBox(finding) ? NumbersOf(text, finding)
                               : text.substr(span.offset, span.length);
  }
  if (finding.at.path != path_ || finding.at.line < line_ ||
      line_start_ > text.size()) {
    path_ = finding.at.path;
    line_ = 1;
    line_start_ = 0;
  }
  for (; line_ < finding.at.line && line_start_ < text.size(); ++line_start_) {
    line_ += EndsLine(text, line_start_);
  }
  return WordAt(text.substr(line_start_), finding.at.column);
}

std::optional<Excerpt> Excerpts::Of(const Finding& finding) {
  if (finding.at.line == 0) return std::nullopt;
  // A COCO file is large and has many findings, so it is read only once.
  const std::string spec =
      finding.evidence == nullptr ? context_.ReadText(finding.at.path) : "";
  const std::string_view text = finding.evidence == nullptr
                                    ? spec
                                    : finding.evidence->Text(finding.at.path);
  if (text.empty()) return std::nullopt;

  const std::string_view marked = MarkedPart(text, finding);
  const size_t start = marked.data() - text.data();
  std::string_view before = text.substr(0, start);
  before.remove_prefix(start - std::min(start, kReach));
  before.remove_prefix(before.find_last_of(kLineEnds) + 1);
  before.remove_prefix(
      std::min(before.find_first_not_of(" \t"), before.size()));
  std::string_view after = text.substr(start + marked.size(), 2 * kMaxAround);
  after = after.substr(0, after.find_first_of(kLineEnds));

  std::vector<std::string_view> lines = SplitLines(marked.substr(0, kReach));
  if (lines.size() > 1) std::ranges::transform(lines, lines.begin(), Trim);
  const std::string joined = fmt::format("{}", fmt::join(lines, " "));
  if (before.empty() && joined.empty() && after.empty()) return std::nullopt;
  return Excerpt{finding.at.line, Tail(before, kMaxAround),
                 Head(joined, kMaxMarked), Head(after, kMaxAround)};
}

}  // namespace ds
