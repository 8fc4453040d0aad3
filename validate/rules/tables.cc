#include "validate/rules/tables.h"

#include <algorithm>

#include "base/string_map.h"

namespace ds {

extern const Rule kInputUnreadable = {
    .name = "input-unreadable",
    .why =
        "A file that cannot be read may hold labels, and nothing can be "
        "said of them.",
    .hint = "check the file's permissions, and the drive that it lies on",
    .severity = Severity::kError,
    .effect = Effect::kStop,
};

std::span<const RuleGroup> RuleGroups() {
  static const std::vector<RuleGroup> kGroups = {
      {"layout", "Paths and layout", LayoutRules()},
      {"images", "Images", ImageRules()},
      {"labels", "Label syntax", LabelRules()},
      {"boxes", "Boxes", BoxRules()},
      {"classes", "Classes", ClassRules()},
      {"splits", "Splits and duplicates", SplitRules()},
      {"records", "Records", RecordRules()},
      {"experiment", "A spec against its data", ExperimentRules()},
      {"spec", "A spec against itself and other specs", SpecRules()},
      {"resources", "Resources", ResourceRules()},
      {"repository", "The checkout", RepositoryRules()},
      {"audit", "Labels against a trained model", AuditRules()},
  };
  return kGroups;
}

std::span<const Rule* const> AllRules() {
  static const std::vector<const Rule*> kRules = [] {
    std::vector<const Rule*> rules;
    for (const RuleGroup& group : RuleGroups()) {
      rules.append_range(group.rules);
    }
    return rules;
  }();
  return kRules;
}

const Rule* FindRule(std::string_view name) {
  static const StringMap<const Rule*> kByName = [] {
    StringMap<const Rule*> by_name;
    for (const Rule* rule : AllRules()) by_name.emplace(rule->name, rule);
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

std::string_view GroupOf(const Rule& rule) {
  for (const RuleGroup& group : RuleGroups()) {
    if (std::ranges::contains(group.rules, &rule)) return group.name;
  }
  return {};
}

}  // namespace ds
