// What the rules say of themselves.
#pragma once

#include <string>

#include "validate/rule.h"

namespace ds {

// For --explain.
std::string Explanation(const Rule& rule);

// For --rules: a line each, by group.
std::string RuleList();

// docs/rules.md.
std::string RuleReference();

}  // namespace ds
