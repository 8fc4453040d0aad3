// The engine: runs the rules on datasets and specs, and keeps what they find.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "formats/dataset/dataset.h"
#include "validate/rule.h"
#include "validate/settings.h"

namespace ds {

// Gravest first, then by rule and place. What was found twice is kept once.
void SortFindings(std::vector<Finding>& findings);

class Linter {
 public:
  // The mounts of `settings` are added to the context's.
  Linter(Settings settings, RunContext context);

  const Settings& settings() const { return settings_; }
  const RunContext& context() const { return context_; }

  // Probes the images that have no header yet, turns the reader's problems
  // into findings and runs the checks of datasets and samples. The result
  // lives as long as the linter. `for_tao` adds to the context's.
  Evidence& CheckDataset(Dataset dataset, bool for_tao = false);

  // As CheckDataset, but only the samples in `focus` have their images probed
  // and their own faults reported. All count for the dataset's.
  void CheckPart(Dataset dataset,
                 const std::function<bool(const Sample&)>& focus);

  // Runs the checks of specs. Call it after CheckDataset on the spec's data.
  // Fixes that `plan` must not refer to `spec`.
  void CheckSpec(const SpecEvidence& spec);

  // For findings that no check makes: a spec parser's problems, or what
  // dstrain learns from a network or a device.
  Reporter Report(std::string_view rule, const Evidence* evidence = nullptr);

  // Drops the findings so far of the rules that `patterns` name, which then
  // explain nothing either.
  void Waive(const std::vector<std::string>& patterns);

  // Hands over the findings so far, without those that the settings exclude or
  // that another explains, sorted.
  // With `keep_stops`, a finding that stops is replaced only by one that does.
  absl::StatusOr<std::vector<Finding>> TakeFindings(bool keep_stops = false);

  // What TakeFindings left out.
  struct Waived {
    int64_t in_baseline = 0;
    int64_t stops = 0;  // By any setting: findings that would have stopped.
  };
  const Waived& waived() const { return waived_; }

  const std::vector<std::unique_ptr<Evidence>>& datasets() const {
    return datasets_;
  }

 private:
  bool Wants(const Finding& finding) const;
  Evidence& CheckProbed(Dataset dataset, bool for_tao);
  void CheckSamples(const Evidence& evidence);

  Waived waived_;
  Settings settings_;
  RunContext context_;
  std::set<const Rule*> disabled_;
  std::vector<std::unique_ptr<Evidence>> datasets_;
  std::vector<Finding> findings_;
};

}  // namespace ds
