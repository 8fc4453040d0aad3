#include "validate/finding.h"

#include <utility>

#include "validate/rule.h"

namespace ds {

std::string_view ToString(Severity severity) {
  constexpr std::string_view kNames[] = {"note", "warning", "error"};
  return kNames[std::to_underlying(severity)];
}

Finding& Finding::Grade(Severity new_severity) {
  severity = new_severity;
  return *this;
}

Finding& Finding::Does(Effect new_effect) {
  effect = new_effect;
  return *this;
}

Finding& Finding::Hint(std::string new_hint) {
  hint = std::move(new_hint);
  return *this;
}

Finding& Finding::Count(int64_t new_count) {
  count = new_count;
  return *this;
}

Finding& Finding::Underline(Span new_span) {
  span = new_span;
  if (span.line > 0) at.line = span.line;
  return *this;
}

Finding& Finding::Spoils(const Sample& other) {
  spoiled.push_back(&other);
  return *this;
}

Finding& Finding::Also(Location place, std::string note) {
  related.push_back({std::move(place), std::move(note)});
  return *this;
}

Finding& Finding::Also(const Sample& other, std::string note) {
  related.push_back({Reporter::ImageLocation(other), std::move(note), &other});
  return *this;
}

Finding& Finding::Also(const Sample& other, const Object& box,
                       std::string note) {
  related.push_back(
      {Reporter::LabelLocation(other, &box), std::move(note), &other, &box});
  return *this;
}

Finding& Finding::Offer(Fix new_fix) {
  fix = std::move(new_fix);
  return *this;
}

std::string_view Finding::HintText() const {
  return hint.empty() ? rule->hint : hint;
}

}  // namespace ds
