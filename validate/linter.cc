#include "validate/linter.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/image/probe.h"
#include "validate/baseline.h"
#include "validate/output/excerpt.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

bool Stops(const Finding& finding) { return finding.effect == Effect::kStop; }

// Knows which findings replace which.
class Causes {
 public:
  Causes(std::span<const Finding> findings, bool keep_stops)
      : keep_stops_(keep_stops) {
    for (const Finding& finding : findings) {
      for (const std::string_view name : SplitFields(finding.rule->explains)) {
        const Rule* const rule = FindRule(name);
        if (rule == finding.rule) continue;
        Strength& strength = causes_[{rule, ScopeOf(finding)}];
        strength.Add(finding);
        // What is wrong with all of a dataset also shows in its spec.
        if (finding.sample == nullptr) causes_[{rule, kSpecs}].Add(finding);
      }
    }
  }

  bool Explain(const Finding& finding) const {
    if (finding.evidence == nullptr) return Explain(finding, kSpecs);
    return Explain(finding, nullptr) || Explain(finding, finding.evidence) ||
           (finding.sample != nullptr && Explain(finding, finding.sample)) ||
           (finding.object != nullptr && Explain(finding, finding.object));
  }

 private:
  struct Strength {
    Severity severity = Severity::kNote;
    bool stops = false;

    void Add(const Finding& cause) {
      severity = std::max(severity, cause.severity);
      stops |= Stops(cause);
    }
  };

  // The narrowest thing that a finding concerns; null for a spec.
  static const void* ScopeOf(const Finding& finding) {
    if (finding.object != nullptr) return finding.object;
    if (finding.sample != nullptr) return finding.sample;
    return finding.evidence;
  }

  // A cause never hides something graver than itself.
  bool Explain(const Finding& finding, const void* scope) const {
    const auto cause = causes_.find({finding.rule, scope});
    return cause != causes_.end() &&
           cause->second.severity >= finding.severity &&
           (cause->second.stops || !Stops(finding) || !keep_stops_);
  }

  static constexpr char kSpecs[] = "The scope of findings about specs.";

  const bool keep_stops_;
  absl::flat_hash_map<std::pair<const Rule*, const void*>, Strength> causes_;
};

// Specs name files by absolute paths, and the same file may be reached twice.
void ShortenPaths(std::vector<Finding>& findings) {
  const std::string here = AbsolutePath(".");
  const auto shorten = [&](std::string& path) {
    if (here != "/") path = PathBelow(path, here);
    while (path.starts_with("./")) path.erase(0, 2);
    if (path.empty()) path = ".";
  };
  for (Finding& finding : findings) {
    shorten(finding.at.path);
    for (Related& related : finding.related) shorten(related.at.path);
  }
}

bool TellsOfAbsence(const Finding& finding) {
  return finding.rule->name == "lfs-pointer" ||
         finding.rule->name == "data-not-checked-out";
}

}  // namespace

void SortFindings(std::vector<Finding>& findings) {
  absl::flat_hash_map<const Rule*, int> ranks;
  for (const Rule* rule : AllRules()) ranks.emplace(rule, ranks.size());
  const auto key = [&](const Finding& f) {
    return std::tuple(-static_cast<int>(f.severity), ranks[f.rule],
                      f.sighting ? -f.sighting->suspicion : 0,
                      std::string_view(f.at.path), f.at.line, f.at.column,
                      f.span.offset, std::string_view(f.message));
  };
  std::ranges::stable_sort(findings, {}, key);
  // Two samples in one COCO file may draw the same words at the same place.
  const auto repeats = std::ranges::unique(findings, [&](const Finding& a,
                                                         const Finding& b) {
    return key(a) == key(b) && (a.evidence != b.evidence ||
                                (a.sample == b.sample && a.object == b.object));
  });
  findings.erase(repeats.begin(), repeats.end());
}

Linter::Linter(Settings settings, RunContext context)
    : settings_(std::move(settings)), context_(std::move(context)) {
  context_.mounts.append_range(settings_.mounts);
  for (const Rule* rule : AllRules()) {
    if (!settings_.Enables(*rule)) disabled_.insert(rule);
  }
}

bool Linter::Wants(const Finding& finding) const {
  if (disabled_.contains(finding.rule)) return false;
  // A COCO file or a shard holds many images, and a path may name either.
  return !settings_.IgnoresAt(*finding.rule, finding.at.path) &&
         (finding.sample == nullptr || finding.sample->image.path.empty() ||
          !settings_.IgnoresAt(*finding.rule, finding.sample->image.path));
}

Evidence& Linter::CheckDataset(Dataset dataset, bool for_tao) {
  // Where labels alone are converted, the reader has probed all that is needed.
  if (context_.needs_images && !dataset.partly_read) ProbeImages(dataset);
  return CheckProbed(std::move(dataset), for_tao);
}

void Linter::CheckPart(Dataset dataset,
                       const std::function<bool(const Sample&)>& focus) {
  ProbeImages(dataset, focus);
  const Evidence& evidence = CheckProbed(std::move(dataset), /*for_tao=*/false);
  std::erase_if(findings_, [&](const Finding& finding) {
    return finding.evidence == &evidence && finding.sample != nullptr &&
           !focus(*finding.sample);
  });
}

Evidence& Linter::CheckProbed(Dataset dataset, bool for_tao) {
  RunContext context = context_;
  context.for_tao |= for_tao;
  Evidence& evidence = *datasets_.emplace_back(
      std::make_unique<Evidence>(std::move(dataset), std::move(context)));

  for (const Problem& problem : evidence.dataset.problems) {
    Reporter(kInputUnreadable, &evidence, findings_).Add(problem);
  }
  std::vector<const Rule*> rules;
  std::ranges::copy_if(
      AllRules(), std::back_inserter(rules), [&](const Rule* rule) {
        return rule->check_dataset != nullptr && (context_.deep || !rule->deep);
      });
  std::vector<std::vector<Finding>> found(rules.size());
  ParallelFor(rules.size(), [&](size_t i) {
    Reporter report(*rules[i], &evidence, found[i]);
    rules[i]->check_dataset(evidence, report);
  });
  for (std::vector<Finding>& some : found) {
    std::ranges::move(some, std::back_inserter(findings_));
  }
  CheckSamples(evidence);
  return evidence;
}

void Linter::CheckSamples(const Evidence& evidence) {
  std::vector<const Rule*> rules;
  std::ranges::copy_if(
      AllRules(), std::back_inserter(rules), [&](const Rule* rule) {
        return rule->check_sample != nullptr && (context_.deep || !rule->deep);
      });
  // One cause may explain a finding for every box, so those are dropped as
  // they come.
  std::vector<Finding> wide;
  std::ranges::copy_if(
      findings_, std::back_inserter(wide), [&](const Finding& f) {
        return f.evidence == &evidence && f.sample == nullptr && Wants(f);
      });
  const Causes causes(wide, /*keep_stops=*/true);

  constexpr size_t kChunk = 256;
  const std::span<const Sample> samples = evidence.dataset.samples;
  std::vector<std::vector<Finding>> found((samples.size() + kChunk - 1) /
                                          kChunk);
  ParallelFor(found.size(), [&](size_t i) {
    const size_t count = std::min(kChunk, samples.size() - i * kChunk);
    for (const Rule* rule : rules) {
      Reporter report(*rule, &evidence, found[i]);
      for (const Sample& sample : samples.subspan(i * kChunk, count)) {
        rule->check_sample(evidence, sample, report);
      }
    }
    std::erase_if(found[i],
                  [&](const Finding& f) { return causes.Explain(f); });
    found[i].shrink_to_fit();
  });
  for (std::vector<Finding>& some : found) {
    std::ranges::move(std::exchange(some, {}), std::back_inserter(findings_));
  }
}

void Linter::CheckSpec(const SpecEvidence& spec) {
  for (const Rule* rule : AllRules()) {
    if (rule->check_spec == nullptr || (rule->deep && !context_.deep)) continue;
    Reporter report(*rule, nullptr, findings_);
    rule->check_spec(spec, report);
  }
}

Reporter Linter::Report(std::string_view rule, const Evidence* evidence) {
  return Reporter(kInputUnreadable, evidence, findings_).As(rule);
}

void Linter::Waive(const std::vector<std::string>& patterns) {
  std::erase_if(findings_, [&](const Finding& finding) {
    return Names(patterns, *finding.rule);
  });
}

absl::StatusOr<std::vector<Finding>> Linter::TakeFindings(bool keep_stops) {
  std::vector<Finding> findings = std::exchange(findings_, {});
  const bool is_partial = std::ranges::any_of(findings, TellsOfAbsence);
  std::erase_if(findings, [&](const Finding& finding) {
    if (Wants(finding)) return false;
    waived_.stops += Stops(finding);
    return true;
  });
  const Causes causes(findings, keep_stops);
  std::erase_if(findings, [&](const Finding& f) { return causes.Explain(f); });
  ShortenPaths(findings);
  for (Finding& finding : findings) {
    if (context_.allow_absent && TellsOfAbsence(finding)) {
      finding.severity = Severity::kNote;
    }
    if (is_partial && finding.fix && finding.fix->rests_on_absence) {
      finding.fix.reset();
    }
    if (finding.evidence != nullptr && finding.evidence->has_mixed_formats) {
      finding.fix.reset();
    }
  }
  SortFindings(findings);
  PlaceAtNumbers(findings);
  if (!settings_.baseline.empty()) {
    ASSIGN_OR_RETURN(const std::vector<Finding> accepted,
                     TakeAccepted(settings_.baseline, findings));
    waived_.in_baseline += accepted.size();
    waived_.stops += std::ranges::count_if(accepted, Stops);
  }
  return findings;
}

}  // namespace ds
