#include "validate/output/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "validate/output/excerpt.h"
#include "validate/output/summary.h"
#include "validate/rule.h"

namespace ds {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";

std::string_view ColorOf(Severity severity) {
  constexpr std::string_view kCodes[] = {"1;36", "1;33", "1;31"};
  return kCodes[std::to_underlying(severity)];
}

// In terminal columns, which fmt estimates when it pads.
size_t WidthOf(const std::string& text) {
  const size_t room = 2 * text.size();
  return room - (fmt::formatted_size("{:{}}", text, room) - text.size());
}

class TextWriter {
 public:
  TextWriter(const RunContext& context, TextStyle style, size_t places)
      : excerpts_(context), style_(style), places_(places) {}

  void WriteGroup(std::span<const Finding> group) {
    const Finding& first = group[0];
    text_ += fmt::format(
        "{} {}{}\n", Paint(ColorOf(first.severity), ToString(first.severity)),
        Paint(kBold, first.rule->name),
        group.size() > 1 ? fmt::format(" ({})", WithCommas(group.size())) : "");
    // Each finding in a spec is an edit of its own, and there are never many.
    constexpr size_t kSpecPlaces = 12;
    const size_t limit = first.evidence == nullptr ? kSpecPlaces : places_;
    const size_t shown =
        style_.all ? group.size() : std::min(limit, group.size());
    for (size_t i = 0; i < shown; ++i) {
      WriteFinding(group[i], /*in_full=*/i == 0 || style_.all);
      if (i + 1 < shown && group[i + 1].HintText() != group[i].HintText()) {
        WriteHint(group[i]);
      }
    }
    if (shown < group.size()) {
      text_ += fmt::format("  and {} more\n", WithCommas(group.size() - shown));
    }
    WriteHint(group[shown - 1]);
    text_ += '\n';
  }

  std::string Finish() { return std::move(text_); }

 private:
  std::string Paint(std::string_view code, std::string_view text) const {
    return style_.color ? fmt::format("\33[{}m{}\33[0m", code, text)
                        : std::string(text);
  }

  void WriteFinding(const Finding& finding, bool in_full) {
    text_ +=
        fmt::format("  {}: {}\n", Paint(kBold, Printable(ToString(finding.at))),
                    Printable(finding.message));
    if (in_full) WriteExcerpt(finding);
    // Examples often come in pairs.
    const size_t limit = style_.all               ? finding.related.size()
                         : in_full && places_ > 1 ? 4
                                                  : 2;
    for (size_t i = 0; i < std::min(limit, finding.related.size()); ++i) {
      const Related& related = finding.related[i];
      if (related.note.empty() && related.at == finding.at) continue;
      text_ += fmt::format("    {}{}{}\n", Printable(ToString(related.at)),
                           related.note.empty() ? "" : ": ",
                           Printable(related.note));
    }
  }

  void WriteExcerpt(const Finding& finding) {
    const std::optional<Excerpt> excerpt = excerpts_.Of(finding);
    if (!excerpt) return;
    const std::string margin = fmt::format("{:>6} |", excerpt->line);
    const std::string carets(std::max<size_t>(WidthOf(excerpt->marked), 1),
                             '^');
    text_ += fmt::format("{} {}{}{}\n", Paint(kFaint, margin), excerpt->before,
                         excerpt->marked, excerpt->after);
    text_ += fmt::format(
        "{} {}{}\n", Paint(kFaint, std::string(margin.size() - 1, ' ') + "|"),
        std::string(WidthOf(excerpt->before), ' '),
        Paint(ColorOf(finding.severity), carets));
  }

  void WriteHint(const Finding& finding) {
    if (finding.HintText().empty()) return;
    // A hint may hold lines to paste.
    std::string_view lead = "  hint: ";
    for (const std::string_view line : SplitLines(finding.HintText())) {
      text_ += fmt::format("{}{}\n", lead, Printable(line));
      lead = "        ";
    }
  }

  Excerpts excerpts_;
  const TextStyle style_;
  const size_t places_;
  std::string text_;
};

}  // namespace

std::string FindingsAsText(std::span<const Finding> findings,
                           const RunContext& context, TextStyle style) {
  const std::vector<std::span<const Finding>> groups = GroupByRule(findings);
  TextWriter writer(context, style,
                    groups.size() <= 4   ? 3
                    : groups.size() <= 6 ? 2
                                         : 1);
  for (const std::span<const Finding> group : groups) writer.WriteGroup(group);
  return writer.Finish();
}

}  // namespace ds
