#include "validate/baseline.h"

#include <fmt/format.h>

#include <map>

#include "base/files.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/string_map.h"
#include "base/text.h"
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
      Printable(RelativePath(AbsolutePath(finding.at.path), folder)), box);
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
    const size_t tab = line.rfind('\t');
    const std::optional<double> count = ParseNumber(Trim(line.substr(tab + 1)));
    if (tab == std::string_view::npos || !count || *count < 0 ||
        *count > 1e10) {
      return WithHint(WithLocation(CannotRun("this is no line of a baseline"),
                                   {path, number}),
                      "`dslint --write-baseline` writes the file anew");
    }
    counts[std::string(line.substr(0, tab))] += static_cast<int64_t>(*count);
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
