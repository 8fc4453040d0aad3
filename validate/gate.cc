#include "validate/gate.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/console.h"
#include "base/printable.h"
#include "base/text.h"
#include "validate/linter.h"
#include "validate/output/summary.h"
#include "validate/output/text.h"

namespace ds {
namespace {

constexpr std::string_view kLabelMissing = "label-missing";

// The samples to leave out, each with the first rule that spoils it.
using Spoiled = absl::flat_hash_map<const Sample*, std::string_view>;

bool CanSkip(const Finding& finding) {
  return finding.sample != nullptr || !finding.spoiled.empty();
}

void Skip(const Finding& finding, Spoiled& spoiled) {
  const std::string_view rule = finding.rule->name;
  if (finding.sample != nullptr) spoiled.emplace(finding.sample, rule);
  for (const Sample* sample : finding.spoiled) spoiled.emplace(sample, rule);
}

absl::Status Refuse(std::span<const Finding> stops, const RunContext& context) {
  fmt::print(stderr, "{}",
             FindingsAsText(stops, context, {.color = UsesColor(stderr)}));
  std::string ways = "`dslint --all` lists every fault";
  if (std::ranges::any_of(stops,
                          [](const Finding& f) { return f.fix.has_value(); })) {
    ways += ", and `dslint --diff --unsafe-fixes` proposes fixes";
  }
  if (std::ranges::all_of(stops, CanSkip)) {
    ways += "; --skip-invalid leaves these images out";
  }
  fmt::print(stderr, "Stopped by {}: {}.\n", Counted(stops.size(), "fault"),
             ways);
  return absl::InvalidArgumentError("");
}

// What the gate's own mends count, box by box.
bool IsMendedHere(const Finding& finding) {
  const std::string_view rule = finding.rule->name;
  return rule == "box-empty" || rule == "box-overflows-image";
}

// A line for each rule whose findings change nothing.
void MentionUnmended(std::span<const Finding> findings) {
  for (const std::span<const Finding> group : GroupByRule(findings)) {
    std::vector<const Finding*> unmended;
    for (const Finding& finding : group) {
      if (finding.effect == Effect::kReport &&
          finding.severity > Severity::kNote) {
        unmended.push_back(&finding);
      }
    }
    if (unmended.empty()) continue;
    const Finding& first = *unmended[0];
    Notice("{}: {}; left as it is ({}{})", Printable(ToString(first.at)),
           Printable(first.message), first.rule->name,
           unmended.size() > 1 ? fmt::format(", and {} more that dslint lists",
                                             WithCommas(unmended.size() - 1))
                               : "");
  }
}

void MentionMended(std::span<const Finding> findings, Account& account) {
  for (const Finding& finding : findings) {
    if (finding.effect != Effect::kMend || IsMendedHere(finding)) continue;
    account.mended[std::string(finding.rule->name)] += finding.count;
    if (finding.evidence != nullptr) continue;
    Notice("{}: {}; going on with the one reading that fits ({})",
           Printable(ToString(finding.at)), Printable(finding.message),
           finding.rule->name);
  }
}

// Why an object cannot be kept; empty if it can. Objects whose faults stop get
// here only where the settings waive the rule.
std::string_view FlawOf(const Object& object, const Sample& sample,
                        const Dataset& dataset) {
  const bool has_class =
      static_cast<size_t>(object.label) < dataset.classes.size();
  if (!has_class && !object.ignore) return "class-id-out-of-range";
  const Box box = sample.BoxOf(object);
  if (box.Width() < 0 || box.Height() < 0) return "box-inverted";
  if (!(box.Area() > 0)) return "box-empty";
  const std::optional<Size> size = sample.size();
  if (size && Intersection(box, WholeImage(*size)).Area() == 0) {
    return "box-outside-image";
  }
  return {};
}

// Returns whether the box lost more than the rounding of its numbers.
bool Clip(Object& object, const Sample& sample) {
  const std::optional<Size> size = sample.size();
  if (!size) return false;
  const Box box = sample.BoxOf(object);
  const Box inside = Intersection(box, WholeImage(*size));
  if (inside == box) return false;
  object.written = WrittenBox::Of(inside);
  constexpr float kRounding = 0.01;
  return box.Width() - inside.Width() > kRounding ||
         box.Height() - inside.Height() > kRounding;
}

void MendObjects(Sample& sample, const Dataset& dataset, Account& account) {
  std::erase_if(sample.objects, [&](const Object& object) {
    const std::string_view flaw = FlawOf(object, sample, dataset);
    if (!flaw.empty()) ++account.boxes_left_out[std::string(flaw)];
    return !flaw.empty();
  });
  for (Object& object : sample.objects) {
    if (Clip(object, sample)) ++account.mended["box-overflows-image"];
  }
}

std::string_view ReasonToLeaveOut(const Sample& sample,
                                  const RunContext& context,
                                  const GateOptions& options) {
  if (options.unlabelled == Unlabelled::kSkip && sample.label_path.empty()) {
    return "unlabelled";
  }
  if (!context.needs_images || sample.header) return {};
  return sample.image.path.empty() ? "image-missing" : "image-unreadable";
}

void Mend(Evidence& evidence, const Spoiled& spoiled,
          const GateOptions& options, Account& account) {
  Dataset& dataset = evidence.dataset;
  size_t kept = 0;
  for (Sample& sample : dataset.samples) {
    ++account.images_read;
    account.boxes_read += sample.objects.size();
    std::string reason(ReasonToLeaveOut(sample, evidence.context, options));
    if (const auto entry = spoiled.find(&sample); entry != spoiled.end()) {
      reason = entry->second;
      const std::string path =
          sample.record ? sample.name : Reporter::ImageLocation(sample).path;
      account.skipped.push_back(fmt::format("{}: {}", Printable(path), reason));
    }
    if (reason.empty()) {
      MendObjects(sample, dataset, account);
      std::swap(dataset.samples[kept++], sample);
      continue;
    }
    ++account.images_left_out[reason];
    if (!sample.objects.empty()) {
      account.boxes_left_out[reason] += sample.objects.size();
    }
  }
  dataset.samples.resize(kept);
  dataset.problems.clear();  // Their indices no longer hold.
}

}  // namespace

Account& Account::operator+=(const Account& other) {
  images_read += other.images_read;
  boxes_read += other.boxes_read;
  for (const auto counts : {&Account::images_left_out, &Account::boxes_left_out,
                            &Account::mended}) {
    for (const auto& [reason, count] : other.*counts) {
      (this->*counts)[reason] += count;
    }
  }
  skipped.append_range(other.skipped);
  return *this;
}

std::vector<std::string> Account::Lines() const {
  std::vector<std::string> lines;
  lines.reserve(images_left_out.size() + boxes_left_out.size() + mended.size());
  for (const auto& [reason, count] : images_left_out) {
    lines.push_back(
        fmt::format("left out {}: {}", Counted(count, "image"), reason));
  }
  for (const auto& [reason, count] : boxes_left_out) {
    lines.push_back(
        fmt::format("left out {}: {}", Counted(count, "box", "boxes"), reason));
  }
  for (const auto& [reason, count] : mended) {
    if (reason == "box-overflows-image") {
      lines.push_back(fmt::format("clipped {}: {}",
                                  Counted(count, "box", "boxes"), reason));
    } else if (reason == kLabelMissing) {
      lines.push_back(fmt::format("took {} as background: {}",
                                  Counted(count, "image"), reason));
    } else {
      lines.push_back(
          fmt::format("mended {}: {}", Counted(count, "fault"), reason));
    }
  }
  return lines;
}

absl::StatusOr<Account> Admit(Linter& linter, const GateOptions& options) {
  linter.Waive(options.mended_by_command);
  ASSIGN_OR_RETURN(std::vector<Finding> findings,
                   linter.TakeFindings(/*keep_stops=*/true));
  std::erase_if(findings, [&](const Finding& finding) {
    return options.unlabelled == Unlabelled::kSkip &&
           finding.rule->name == kLabelMissing;
  });
  Spoiled spoiled;
  std::vector<Finding> stops;
  for (Finding& finding : findings) {
    if (options.unlabelled == Unlabelled::kBackground &&
        finding.rule->name == kLabelMissing) {
      finding.effect = Effect::kMend;
    }
    if (finding.effect != Effect::kStop) continue;
    if (options.skip_invalid && CanSkip(finding)) {
      Skip(finding, spoiled);
    } else {
      stops.push_back(finding);
    }
  }
  if (!stops.empty()) return Refuse(stops, linter.context());

  Account account;
  MentionMended(findings, account);
  MentionUnmended(findings);
  if (linter.waived().stops > 0) {
    Notice("going on past {} that dslint.toml waives",
           Counted(linter.waived().stops, "fault"));
  }
  for (const std::unique_ptr<Evidence>& evidence : linter.datasets()) {
    const bool had_samples = !evidence->dataset.samples.empty();
    Mend(*evidence, spoiled, options, account);
    if (had_samples && evidence->dataset.samples.empty()) {
      return WithHint(
          BadInput({evidence->dataset.root}, "every image would be left out"),
          "`dslint` says why");
    }
  }
  return account;
}

absl::StatusOr<Account> Admit(Dataset& dataset, const RunContext& context,
                              const GateOptions& options) {
  ASSIGN_OR_RETURN(Settings settings, FindSettings(dataset.root));
  Linter linter(std::move(settings), context);
  Evidence& evidence = linter.CheckDataset(std::move(dataset));
  absl::StatusOr<Account> account = Admit(linter, options);
  dataset = std::move(evidence.dataset);
  return account;
}

}  // namespace ds
