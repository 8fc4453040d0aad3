// What a rule is made of. Checks report and propose; the engine filters, prints
// and writes.
//
//   void Check(const Evidence&, const Sample& sample, Reporter& report) {
//     for (const Object& object : sample.objects) {
//       if (sample.BoxOf(object).Area() > 0) continue;
//       report.On(sample, object, "the box has no area").Offer({...});
//     }
//   }
//
//   extern const Rule kBoxEmpty = {.name = "box-empty", ...};
//
// A rule takes effect once it is in the table.cc of its folder.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "validate/evidence.h"
#include "validate/finding.h"

namespace ds {

class Reporter;
struct SpecEvidence;  // A spec with its data; see validate/lint_specs.h.

struct Rule {
  std::string_view name;
  std::string_view why;   // Whole sentences, for --explain and the reference.
  std::string_view hint;  // How to mend it: a lower-case phrase, no full stop.
  Severity severity = Severity::kError;
  Effect effect = Effect::kReport;
  // What its fixes do, as phrases like `hint`; empty if it has none.
  std::string_view safe_fix;
  std::string_view unsafe_fix;
  // Rules whose findings this one replaces, separated by spaces. It replaces
  // them within what it concerns: an object, a sample, a dataset, or a spec
  // and its data.
  std::string_view explains;
  bool deep = false;  // Its checks run only under --deep.

  // Any of these, or none: a Problem becomes a finding of the rule that it
  // names, and a check may report As() another rule. Checks run even when
  // their rule is switched off. Those of samples run in parallel.
  void (*check_sample)(const Evidence&, const Sample&, Reporter&) = nullptr;
  void (*check_dataset)(const Evidence&, Reporter&) = nullptr;
  void (*check_spec)(const SpecEvidence&, Reporter&) = nullptr;
  // Adjusts the finding made from a Problem, such as its severity or its fix.
  void (*judge)(const Problem&, Finding&) = nullptr;
};

// Collects one rule's findings. Not thread-safe. A returned Finding is valid
// until the next report.
class Reporter {
 public:
  // `evidence` is null for a spec.
  Reporter(const Rule& rule, const Evidence* evidence,
           std::vector<Finding>& findings)
      : rule_(&rule), evidence_(evidence), findings_(&findings) {}

  // For rules that share their evidence, and so one check.
  Reporter As(const Rule& rule) const { return {rule, evidence_, *findings_}; }
  Reporter As(std::string_view rule) const;

  // About the whole dataset or spec.
  template <typename... Args>
  Finding& At(Location at, fmt::format_string<Args...> text, Args&&... args) {
    return Add(std::move(at), fmt::format(text, std::forward<Args>(args)...));
  }

  // About a sample, at its label file, or at its image if it has none.
  template <typename... Args>
  Finding& On(const Sample& sample, fmt::format_string<Args...> text,
              Args&&... args) {
    return Add(sample, nullptr, fmt::format(text, std::forward<Args>(args)...));
  }

  // About an object, at its row.
  template <typename... Args>
  Finding& On(const Sample& sample, const Object& object,
              fmt::format_string<Args...> text, Args&&... args) {
    return Add(sample, &object, fmt::format(text, std::forward<Args>(args)...));
  }

  // About a sample, at its image.
  template <typename... Args>
  Finding& OnImage(const Sample& sample, fmt::format_string<Args...> text,
                   Args&&... args) {
    Finding& finding = On(sample, text, std::forward<Args>(args)...);
    finding.at = ImageLocation(sample);
    return finding;
  }

  // With the location, message and hint of `status`.
  Finding& Add(const absl::Status& status, const Sample* sample = nullptr);

  // Under the rule that it names, with its mend as the fix.
  Finding& Add(const Problem& problem);

  // The image's file, or the label file if there is no image.
  static Location ImageLocation(const Sample& sample);
  // The object's row; for records, the shard.
  static Location LabelLocation(const Sample& sample, const Object* object);

 private:
  Finding& Add(Location at, std::string message);
  Finding& Add(const Sample& sample, const Object* object, std::string message);

  const Rule* rule_;
  const Evidence* evidence_;
  std::vector<Finding>* findings_;
};

}  // namespace ds
