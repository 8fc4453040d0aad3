#include "validate/output/reference.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "base/text.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

constexpr std::string_view kIntroduction = R"(# Rules

<!-- Generated from the rules: `dslint --reference > docs/rules.md`. -->

Every rule of [dslint](dslint.md), by group. `--select` and `--ignore` take a rule, a group or a glob.

The severity given is the usual one; a rule may grade a finding by how much of the data it concerns. The
column "dsprep, dstrain" says what a finding does to those two: they **stop** before anything is written,
**mend** the fault in memory and count it, or **report** it and go on.
)";

std::string_view ToString(Effect effect) {
  constexpr std::string_view kNames[] = {"report", "mend", "stop"};
  return kNames[std::to_underlying(effect)];
}

std::string_view KindsOfFix(const Rule& rule) {
  if (rule.safe_fix.empty()) return rule.unsafe_fix.empty() ? "" : "unsafe";
  return rule.unsafe_fix.empty() ? "safe" : "safe, unsafe";
}

// What follows a rule's `why`, as labels and texts.
std::vector<std::pair<std::string_view, std::string>> FactsOf(
    const Rule& rule) {
  std::vector<std::pair<std::string_view, std::string>> facts = {
      {"To mend", std::string(rule.hint)},
      {"Safe fix", std::string(rule.safe_fix)},
      {"Unsafe fix", std::string(rule.unsafe_fix)},
      {"Replaces",
       fmt::format("{}", fmt::join(SplitFields(rule.explains), ", "))},
      {"Runs", rule.deep ? "only under --deep" : ""}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string Wrapped(std::string_view text) {
  constexpr size_t kWidth = 80;
  std::string lines;
  size_t start = 0;
  for (const std::string_view word : SplitFields(text)) {
    if (lines.size() - start + word.size() >= kWidth) {
      start = lines.append("\n").size();
    } else if (!lines.empty()) {
      lines += ' ';
    }
    lines += word;
  }
  return lines + '\n';
}

// Outside backticks, "<size>" and "*" would be markup.
std::string Markdown(std::string_view text) {
  std::string escaped;
  bool in_code = false;
  for (const char c : text) {
    in_code ^= c == '`';
    if (!in_code && (c == '<' || c == '*')) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::string Explanation(const Rule& rule) {
  std::string text =
      fmt::format("{} ({}; group {})\n\n{}\n", rule.name,
                  ToString(rule.severity), GroupOf(rule), Wrapped(rule.why));
  for (const auto& [label, fact] : FactsOf(rule)) {
    text += Wrapped(fmt::format("{}: {}.", label, fact));
  }
  return text + fmt::format("dsprep and dstrain: {}.\n", ToString(rule.effect));
}

std::string RuleList() {
  std::string text;
  for (const RuleGroup& group : RuleGroups()) {
    text += fmt::format("{}: {}\n", group.name, group.title);
    for (const Rule* rule : group.rules) {
      text += fmt::format("  {:<30}{}\n", rule->name, ToString(rule->severity));
    }
  }
  return text;
}

std::string RuleReference() {
  std::string page(kIntroduction);
  for (const RuleGroup& group : RuleGroups()) {
    page += fmt::format(
        "\n## {} (`{}`)\n\n| Rule | Severity | dsprep, dstrain | Fix "
        "|\n|---|---|---|---|\n",
        group.title, group.name);
    for (const Rule* rule : group.rules) {
      page += fmt::format("| [{0}](#{0}) | {1} | {2} | {3} |\n", rule->name,
                          ToString(rule->severity), ToString(rule->effect),
                          KindsOfFix(*rule));
    }
    for (const Rule* rule : group.rules) {
      page +=
          fmt::format("\n### {}\n\n{}\n\n", rule->name, Markdown(rule->why));
      for (const auto& [label, fact] : FactsOf(*rule)) {
        page += fmt::format("- {}: {}.\n", label, Markdown(fact));
      }
    }
  }
  return page;
}

}  // namespace ds
