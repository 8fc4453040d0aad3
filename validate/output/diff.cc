#include "validate/output/diff.h"

#include <algorithm>

#include "base/paths.h"
#include "base/printable.h"
#include "base/text.h"
#include "validate/edits.h"

namespace ds {
namespace {

constexpr int kContextLines = 2;

// With their ends.
std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return lines;
}

class DiffWriter {
 public:
  explicit DiffWriter(bool for_terminal) : for_terminal_(for_terminal) {}

  // The edits tell what changed, so nothing has to be searched for.
  void WriteFile(const std::string& name, std::string_view text,
                 std::span<const TextEdit> edits) {
    diff_ += fmt::format("--- {0}\t\n+++ {0}\t\n", name);
    std::vector<size_t> starts;
    for (const std::string_view line : LinesOf(text)) {
      starts.push_back(line.data() - text.data());
    }
    const int count = starts.size();
    const auto line_at = [&](size_t offset) -> int {
      return std::ranges::upper_bound(starts, offset) - starts.begin() - 1;
    };
    const auto start_of = [&](int line) {
      return line < count ? starts[line] : text.size();
    };
    int growth = 0;
    while (!edits.empty()) {
      const int first = std::max(line_at(edits[0].offset) - kContextLines, 0);
      int end = 0;
      std::vector<TextEdit> taken;
      do {
        end = line_at(edits[0].offset + edits[0].length) + 1 + kContextLines;
        taken.push_back(edits[0]);
        taken.back().offset -= start_of(first);
        edits = edits.subspan(1);
      } while (!edits.empty() &&
               line_at(edits[0].offset) - kContextLines < end);
      const std::string_view before =
          text.substr(start_of(first), start_of(end) - start_of(first));
      growth += WriteHunk(first, growth, LinesOf(before),
                          LinesOf(ApplyEdits(before, taken)));
    }
  }

  void WriteNote(const std::string& note) { diff_ += note + '\n'; }

  std::string Finish() { return std::move(diff_); }

 private:
  using Lines = std::span<const std::string_view>;

  // Returns by how many lines the file grew.
  int WriteHunk(int first, int growth, Lines before, Lines after) {
    diff_ += fmt::format("@@ -{},{} +{},{} @@\n", first + !before.empty(),
                         before.size(), first + growth + !after.empty(),
                         after.size());
    const int grown = std::ssize(after) - std::ssize(before);
    while (!before.empty() || !after.empty()) {
      // Up to the next line that both have, looking only a little ahead.
      const auto [removed, added] = NextCommonLine(before, after);
      for (const std::string_view line : before.first(removed))
        WriteLine('-', line);
      for (const std::string_view line : after.first(added))
        WriteLine('+', line);
      before = before.subspan(removed);
      after = after.subspan(added);
      if (before.empty() || after.empty() || before[0] != after[0]) continue;
      WriteLine(' ', before[0]);
      before = before.subspan(1);
      after = after.subspan(1);
    }
    return grown;
  }

  static std::pair<size_t, size_t> NextCommonLine(Lines before, Lines after) {
    constexpr size_t kReach = 40;
    for (size_t distance = 0; distance < kReach; ++distance) {
      for (size_t i = 0; i <= distance; ++i) {
        const size_t j = distance - i;
        if (i < before.size() && j < after.size() && before[i] == after[j])
          return {i, j};
      }
    }
    return {std::min(before.size(), kReach), std::min(after.size(), kReach)};
  }

  void WriteLine(char sign, std::string_view line) {
    diff_ += sign;
    if (for_terminal_) {
      std::string shown(line.substr(0, line.find_last_not_of("\r\n") + 1));
      std::ranges::replace(shown, '\t', ' ');
      diff_ += Printable(shown) + '\n';
      return;
    }
    diff_ += line;
    if (!line.ends_with('\n')) diff_ += "\n\\ No newline at end of file\n";
  }

  const bool for_terminal_;
  std::string diff_;
};

}  // namespace

absl::StatusOr<std::string> DiffOf(const FixPlan& plan, bool for_terminal) {
  const std::string here = AbsolutePath(".");
  const auto name = [&](const std::string& path) {
    return Printable(PathBelow(AbsolutePath(path), here));
  };
  DiffWriter writer(for_terminal);
  for (const auto& [path, file] : plan.files) {
    ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
    writer.WriteFile(name(path), text, file.edits);
  }
  for (const Rename& rename : plan.renames) {
    writer.WriteNote(
        fmt::format("Rename {} to {}", name(rename.from), name(rename.to)));
  }
  for (const std::string& path : plan.empty_files) {
    writer.WriteNote(fmt::format("Create {}, empty", name(path)));
  }
  return writer.Finish();
}

}  // namespace ds
