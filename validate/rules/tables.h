// Every rule, by group. Each folder lists its rules in its table.cc, in the
// order of the reference. Rules that only dstrain can check are listed too,
// without a check, so that settings and --explain know them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "validate/rule.h"

namespace ds {

std::vector<const Rule*> LayoutRules();
std::vector<const Rule*> ImageRules();
std::vector<const Rule*> LabelRules();
std::vector<const Rule*> BoxRules();
std::vector<const Rule*> ClassRules();
std::vector<const Rule*> SplitRules();
std::vector<const Rule*> RecordRules();
std::vector<const Rule*> ExperimentRules();
std::vector<const Rule*> SpecRules();
std::vector<const Rule*> ResourceRules();
std::vector<const Rule*> RepositoryRules();
std::vector<const Rule*> AuditRules();

struct RuleGroup {
  std::string_view name;  // Its folder, and its name in --select.
  std::string_view title;
  std::vector<const Rule*> rules;
};

std::span<const RuleGroup> RuleGroups();
std::span<const Rule* const> AllRules();

// Null if there is none.
const Rule* FindRule(std::string_view name);

std::string_view GroupOf(const Rule& rule);

// For a Problem that names no rule of the tables, such as an I/O error.
extern const Rule kInputUnreadable;

}  // namespace ds
