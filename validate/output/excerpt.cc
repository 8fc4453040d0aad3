#include "validate/output/excerpt.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "validate/output/printable.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

constexpr size_t kMaxMarked = 80;
constexpr size_t kMaxAround = 40;
constexpr char kLineEnds[] = "\r\n";

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

std::string Shown(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '\t', ' ');
  return Printable(spaced);
}

std::string Head(std::string_view text, size_t length) {
  if (text.size() <= length) return Shown(text);
  while (length > 0 && ContinuesCharacter(text[length])) --length;
  return Shown(text.substr(0, length)) + "...";
}

std::string Tail(std::string_view text, size_t length) {
  if (text.size() <= length) return Shown(text);
  text.remove_prefix(text.size() - length);
  while (!text.empty() && ContinuesCharacter(text[0])) text.remove_prefix(1);
  return "..." + Shown(text);
}

// The word at the finding's column, or without one its whole line.
std::string_view WordAt(std::string_view text, const Location& at) {
  size_t start = 0;
  for (int line = 1; line < at.line && start < text.size(); ++start) {
    line += EndsLine(text, start);
  }
  std::string_view row = text.substr(start);
  row = row.substr(0, row.find_first_of(kLineEnds));
  if (at.column == 0) return Trim(row);
  row.remove_prefix(std::min<size_t>(at.column - 1, row.size()));
  return row.substr(0, row.find_first_of(" \t", 1));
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

std::string_view MarkedPart(std::string_view text, const Finding& finding) {
  const Span span = finding.span;
  if (span.length == 0 || span.offset > text.size()) {
    return WordAt(text, finding.at);
  }
  if (IsAboutBox(finding)) return NumbersOf(text, finding);
  return text.substr(span.offset, span.length);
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

std::optional<Excerpt> ExcerptOf(const Finding& finding,
                                 const RunContext& context) {
  if (finding.at.line == 0) return std::nullopt;
  // A COCO file is large and has many findings, so it is read only once.
  const std::string spec =
      finding.evidence == nullptr ? context.ReadText(finding.at.path) : "";
  const std::string_view text = finding.evidence == nullptr
                                    ? spec
                                    : finding.evidence->Text(finding.at.path);
  if (text.empty()) return std::nullopt;

  const std::string_view marked = MarkedPart(text, finding);
  const size_t start = marked.data() - text.data();
  std::string_view before = text.substr(0, start);
  before.remove_prefix(before.find_last_of(kLineEnds) + 1);
  before.remove_prefix(
      std::min(before.find_first_not_of(" \t"), before.size()));
  std::string_view after = text.substr(start + marked.size(), 2 * kMaxAround);
  after = after.substr(0, after.find_first_of(kLineEnds));

  std::vector<std::string_view> lines = SplitLines(marked);
  if (lines.size() > 1) std::ranges::transform(lines, lines.begin(), Trim);
  const std::string joined = fmt::format("{}", fmt::join(lines, " "));
  if (before.empty() && joined.empty() && after.empty()) return std::nullopt;
  return Excerpt{LocationIn("", text, start).line, Tail(before, kMaxAround),
                 Head(joined, kMaxMarked), Head(after, kMaxAround)};
}

}  // namespace ds
