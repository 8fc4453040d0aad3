#include "validate/rule.h"

#include "formats/records/reader.h"
#include "validate/rules/tables.h"

namespace ds {

Reporter Reporter::As(std::string_view rule) const {
  const Rule* const found = FindRule(rule);
  return As(found != nullptr ? *found : kInputUnreadable);
}

Location Reporter::ImageLocation(const Sample& sample) {
  return {sample.image.path.empty() ? sample.label_path : sample.image.path};
}

Location Reporter::LabelLocation(const Sample& sample, const Object* object) {
  if (sample.label_path.empty()) return {sample.image.path};
  return {sample.label_path,
          object != nullptr ? static_cast<int>(object->source.line) : 0};
}

Finding& Reporter::Add(Location at, std::string message) {
  return findings_->emplace_back(Finding{.rule = rule_,
                                         .severity = rule_->severity,
                                         .effect = rule_->effect,
                                         .at = std::move(at),
                                         .message = std::move(message),
                                         .evidence = evidence_});
}

Finding& Reporter::Add(const Sample& sample, const Object* object,
                       std::string message) {
  // A shard has no lines, and its name does not tell the image.
  if (sample.record) {
    message += fmt::format(" ({}, {})", sample.name, ToString(*sample.record));
  }
  Finding& finding = Add(LabelLocation(sample, object), std::move(message));
  finding.sample = &sample;
  finding.object = object;
  if (object != nullptr) finding.span = object->source;
  return finding;
}

Finding& Reporter::Add(const absl::Status& status, const Sample* sample) {
  Finding& finding = Add(LocationOf(status), MessageOf(status));
  finding.sample = sample;
  if (finding.at.path.empty() && sample != nullptr) {
    finding.at = ImageLocation(*sample);
  }
  return finding.Hint(HintOf(status));
}

Finding& Reporter::Add(const Problem& problem) {
  const bool has_sample = evidence_ != nullptr && problem.sample >= 0;
  Finding& finding =
      As(problem.rule)
          .Add(problem.status, has_sample
                                   ? &evidence_->dataset.samples[problem.sample]
                                   : nullptr);
  finding.count = problem.count;
  if (problem.understood && finding.effect == Effect::kStop) {
    finding.effect = Effect::kMend;
  }
  if (!problem.mend.empty()) {
    finding.Offer({.safe = problem.mend_is_safe, .edits = problem.mend});
  }
  if (finding.rule->judge != nullptr) finding.rule->judge(problem, finding);
  return finding;
}

}  // namespace ds
