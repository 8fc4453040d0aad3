#include "validate/output/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "validate/rule.h"

namespace ds {

void Summary::Add(const Dataset& dataset) {
  images += dataset.samples.size();
  for (const Sample& sample : dataset.samples) {
    boxes += std::ranges::count(sample.objects, false, &Object::ignore);
    unsized += !sample.objects.empty() && !sample.size();
  }
}

void Summary::Add(const Finding& finding) {
  errors += finding.severity == Severity::kError;
  warnings += finding.severity == Severity::kWarning;
  notes += finding.severity == Severity::kNote;
  if (finding.fix) ++(finding.fix->safe ? safe_fixes : unsafe_fixes);
}

std::vector<std::string> Summary::Lines() const {
  std::vector<std::string> checked;
  if (specs > 0) checked.push_back(Counted(specs, "spec"));
  if (images > 0 || specs == 0) {
    checked.push_back(fmt::format("{} with {}", Counted(images, "image"),
                                  Counted(boxes, "box", "boxes")));
  }
  std::vector<std::string> found;
  if (errors > 0) found.push_back(Counted(errors, "error"));
  if (warnings > 0) found.push_back(Counted(warnings, "warning"));
  if (notes > 0) found.push_back(Counted(notes, "note"));
  if (found.empty()) found.emplace_back("no faults");
  if (fixed > 0) found.push_back(WithCommas(fixed) + " fixed");
  if (in_baseline > 0)
    found.push_back(WithCommas(in_baseline) + " in the baseline");
  std::vector<std::string> lines = {fmt::format(
      "Checked {}: {}.", fmt::join(checked, " and "), fmt::join(found, ", "))};

  if (unsized > 0) {
    lines.push_back(
        fmt::format("Skipped the checks that need an image's size for {}.",
                    Counted(unsized, "image")));
  }
  std::vector<std::string> fixes;
  if (safe_fixes > 0) fixes.push_back("--fix mends " + WithCommas(safe_fixes));
  if (unsafe_fixes > 0) {
    fixes.push_back(fmt::format("--unsafe-fixes mends {}{}",
                                WithCommas(unsafe_fixes),
                                safe_fixes > 0 ? " more" : ""));
  }
  if (!fixes.empty()) {
    lines.push_back(
        fmt::format("{}; add --diff to see how.", fmt::join(fixes, ", ")));
  }
  return lines;
}

std::vector<std::span<const Finding>> GroupByRule(
    std::span<const Finding> findings) {
  std::vector<std::span<const Finding>> groups;
  while (!findings.empty()) {
    const auto end = std::ranges::find_if(findings, [&](const Finding& other) {
      return other.rule != findings[0].rule ||
             other.severity != findings[0].severity;
    });
    groups.emplace_back(findings.begin(), end);
    findings = findings.subspan(groups.back().size());
  }
  return groups;
}

std::string_view FixTitle(const Finding& finding) {
  return finding.fix->safe ? finding.rule->safe_fix : finding.rule->unsafe_fix;
}

}  // namespace ds
