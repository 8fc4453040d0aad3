#include "validate/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/hash.h"
#include "base/lookalikes.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/text_file.h"
#include "validate/rule.h"
#include "validate/settings.h"

namespace ds {
namespace {

constexpr int64_t kMaxBaselineBytes = 256'000'000;

std::string KeyOf(const Finding& finding, const std::string& folder) {
  std::string box = "-";
  if (finding.object != nullptr) {
    box = fmt::format(
        "{:08x}", static_cast<uint32_t>(HashBytes(fmt::format(
                      "{}", fmt::join(finding.object->written.values, " ")))));
  }
  return fmt::format(
      "{}\t{}\t{}", finding.rule->name,
      Trim(Printable(RelativePath(AbsolutePath(finding.at.path), folder))),
      box);
}

struct Entry {
  std::string key;
  int64_t count = 0;
};

// A spreadsheet may quote or pad the fields, and part them by commas or
// semicolons. Only the path can hold those, so the others are taken off first.
absl::StatusOr<Entry> ParseEntry(std::string_view line) {
  const char* const separators = line.contains('\t') ? "\t" : ",;";
  const auto plain = [](std::string_view it) {
    return Trim(WithoutQuotes(Trim(it)));
  };
  line = line.substr(0, line.find_last_not_of(separators) + 1);
  const size_t first = line.find_first_of(separators);
  const size_t last = line.find_last_of(separators);
  const size_t middle = line.substr(0, last).find_last_of(separators);
  if (middle == line.npos || middle == first)
    return CannotRun("expected four fields: rule, path, box and count");
  const std::string_view rule = plain(line.substr(0, first));
  // Another release may know the rule, so only its spelling is judged.
  if (!rule.contains('-') || !std::ranges::all_of(rule, [](char c) {
        return c == '-' || (c >= 'a' && c <= 'z');
      }))
    return CannotRun("{} is no rule's name", Quoted(rule));
  const std::string_view written = plain(line.substr(last + 1));
  const std::optional<double> count = ParseNumber(written);
  if (!count || *count < 0 || *count > 1e10)
    return CannotRun("{} is no count", Quoted(written));
  return Entry{fmt::format("{}\t{}\t{}", rule,
                           plain(line.substr(first + 1, middle - first - 1)),
                           plain(line.substr(middle + 1, last - middle - 1))),
               static_cast<int64_t>(*count)};
}

absl::StatusOr<StringMap<int64_t>> ReadBaseline(const std::string& path) {
  const absl::StatusOr<std::string> text =
      ReadTextFile(path, kMaxBaselineBytes);
  if (!text.ok()) {
    return WithHint(AsCannotRun(text.status()),
                    "`dslint --write-baseline` makes it");
  }
  StringMap<int64_t> counts;
  int number = 0;
  for (std::string_view line : SplitLines(*text)) {
    ++number;
    line = Trim(line);
    // A spreadsheet puts the comment in quotes.
    if (line.empty() || line[0] == '#' || line.starts_with("\"#")) continue;
    const absl::StatusOr<Entry> entry = ParseEntry(line);
    if (!entry.ok()) {
      return WithHint(WithLocation(entry.status(), {path, number}),
                      "mend or remove the line");
    }
    counts[entry->key] += entry->count;
  }
  return counts;
}

}  // namespace

absl::Status WriteBaseline(const std::string& path,
                           std::span<const Finding> findings) {
  if (IsFile(path) && !ReadBaseline(path).ok()) {
    return CannotRun("{} is no baseline; remove it, or name another file",
                     path);
  }
  const std::string folder(FolderOf(AbsolutePath(path)));
  std::map<std::string, int64_t> counts;
  for (const Finding& finding : findings) {
    counts[KeyOf(finding, folder)] += finding.count;
  }
  std::string text =
      "# Findings that dslint accepts: rule, path, box, count.\n";
  for (const auto& [key, count] : counts) {
    text += fmt::format("{}\t{}\n", key, count);
  }
  return ReplaceFile(path, text);
}

absl::StatusOr<std::vector<Finding>> TakeAccepted(
    const std::string& path, std::vector<Finding>& findings) {
  ASSIGN_OR_RETURN(StringMap<int64_t> counts, ReadBaseline(path));
  const std::string folder(FolderOf(AbsolutePath(path)));
  std::vector<Finding> accepted;
  std::vector<Finding> rest;
  for (Finding& finding : findings) {
    const auto entry = counts.find(KeyOf(finding, folder));
    const bool known = entry != counts.end() && entry->second >= finding.count;
    if (known) entry->second -= finding.count;
    (known ? accepted : rest).push_back(std::move(finding));
  }
  findings = std::move(rest);
  return accepted;
}

}  // namespace ds
