// The names in a spec against those in its data: classes and extensions.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/dataset/classes.h"
#include "formats/spec/parser.h"
#include "validate/lint_specs.h"
#include "validate/rules/common.h"

namespace ds {

extern const Rule kMappingKeyUnused, kMappingCase;

namespace {

std::string Boxes(int64_t count) { return Counted(count, "box", "boxes"); }

class MappingChecker {
 public:
  MappingChecker(const SpecEvidence& spec, Reporter& report)
      : spec_(spec),
        report_(report),
        mapping_(spec.experiment->data.class_mapping) {
    for (const SourceClass& each : spec.source_classes) {
      if (each.key) {
        matches_.emplace(*each.key, &each);
        fed_targets_.insert(mapping_.at(*each.key));
      } else {
        unmapped_.push_back(&each);
      }
    }
  }

  void Run() {
    for (const SourceClass* each : unmapped_) {
      if (!each->rival.empty()) ReportCollision(*each);
    }
    std::erase_if(unmapped_,
                  [](const SourceClass* each) { return !each->rival.empty(); });
    for (const Field& entry : spec_.at->data.All("target_class_mapping")) {
      const Field key = entry["key"];
      const auto match = matches_.find(key.Text());
      if (match == matches_.end()) {
        ReportUnused(key);
      } else if (match->second->in_tao_shards) {
        CheckCase(key, match->second->name);
      }
    }
    if (!unmapped_.empty()) ReportUnmapped();
  }

 private:
  Field Mapping() const { return spec_.at->data["target_class_mapping"]; }

  void CheckCase(const Field& key, const std::string& stored) {
    if (key.Text() == stored) return;
    Finding& finding =
        spec_.Report(report_.As(kMappingCase), key,
                     "the records say {}, so in TAO {} matches nothing",
                     SpecString(stored), SpecString(key.Text()));
    finding.Hint("write " + SpecString(stored));
    OfferEdits(finding, spec_.spec.Edit(key, stored), /*safe=*/true);
  }

  void ReportCollision(const SourceClass& each) {
    spec_
        .Report(report_.As(kMappingCase), Mapping(),
                "the data has both {} and {}, and {} ({}) is not a key",
                SpecString(each.rival), SpecString(each.name),
                SpecString(each.name), Boxes(each.boxes))
        .Does(Effect::kStop)
        .Hint("give each spelling a key of its own");
  }

  // Takes the unmapped class that `key` is probably a slip for.
  const SourceClass* TakeNearest(std::string_view key) {
    std::vector<std::string> names;
    names.reserve(unmapped_.size());
    for (const SourceClass* each : unmapped_) names.push_back(each->name);
    // As the fix of class-name-unportable leaves it, however many its spaces.
    std::string joined = LowerCase(key);
    std::ranges::replace(joined, ' ', '_');
    const auto same = std::ranges::find(names, joined, LowerCase);
    const std::string_view name =
        same != names.end() ? std::string_view(*same) : NearestName(key, names);
    if (name.empty()) return nullptr;
    const auto found = std::ranges::find(unmapped_, name, &SourceClass::name);
    const SourceClass* nearest = *found;
    unmapped_.erase(found);
    return nearest;
  }

  void ReportUnused(const Field& key) {
    const std::string& target = mapping_.at(key.Text());
    const bool starves = !fed_targets_.contains(target);
    Finding& finding = spec_.Report(
        report_.As(kMappingKeyUnused), key, "the data has no class {}{}",
        SpecString(key.Text()),
        starves
            ? fmt::format(", which leaves {} without boxes", SpecString(target))
            : "");
    if (starves) finding.Grade(Severity::kError);
    const SourceClass* nearest = TakeNearest(key.Text());
    if (!nearest) return;
    finding.message +=
        fmt::format("; {} ({}) is not mapped", SpecString(nearest->name),
                    Boxes(nearest->boxes));
    finding.Grade(Severity::kError)
        .Does(Effect::kStop)
        .Hint(fmt::format("did you mean {}?", SpecString(nearest->name)));
    OfferEdits(finding, spec_.spec.Edit(key, nearest->name));
  }

  void ReportUnmapped() {
    std::ranges::stable_sort(unmapped_, std::greater(), &SourceClass::boxes);
    std::vector<std::string> listed;
    std::vector<TextEdit> edits;
    int64_t boxes = 0;
    for (const SourceClass* each : unmapped_) {
      boxes += each->boxes;
      const std::string name = SpecString(each->name);
      listed.push_back(fmt::format("{} ({})", name, WithCommas(each->boxes)));
      for (TextEdit& edit : spec_.spec.Append(
               spec_.at->data,
               fmt::format("target_class_mapping {{ key: {0} value: {0} }}",
                           name))) {
        if (edits.empty()) {
          edits.push_back(std::move(edit));
        } else {
          edits.front().replacement += edit.replacement;
        }
      }
    }
    Finding& finding = spec_.Report(
        report_, Mapping(), "{} dropped, since no key matches {}",
        matches_.empty() ? "every box is"
                         : Boxes(boxes) + (boxes == 1 ? " is" : " are"),
        Listed(listed));
    finding.Count(unmapped_.size());
    if (matches_.empty()) finding.Grade(Severity::kError).Does(Effect::kStop);
    // A new class of the other detectors needs more than a mapping.
    if (std::holds_alternative<YoloConfig>(spec_.experiment->detector))
      OfferEdits(finding, std::move(edits));
  }

  const SpecEvidence& spec_;
  Reporter& report_;
  const std::map<std::string, std::string>& mapping_;
  std::map<std::string, const SourceClass*> matches_;  // By key.
  std::set<std::string> fed_targets_;
  std::vector<const SourceClass*> unmapped_;
};

void CheckMapping(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment || !spec.data || spec.source_classes.empty()) return;
  MappingChecker(spec, report).Run();
}

void CheckExtension(const SpecEvidence& spec, Reporter& report) {
  if (spec.extensions.empty()) return;
  const Field field = spec.experiment
                          ? spec.at->data["image_extension"]
                          : spec.spec.root()["kitti_config.image_extension"];
  const std::string named = WithoutDot(field.Text());
  std::vector<std::string> others;
  int64_t excluded = 0;
  for (const auto& [extension, count] : spec.extensions) {
    if (extension == named) continue;
    others.push_back(fmt::format(
        "{} in .{}", Counted(count, "image ends", "images end"), extension));
    excluded += count;
  }
  if (excluded == 0) return;
  Finding& finding =
      spec.Report(report, field, "image_extension is {}, but {}",
                  named.empty() ? "not set" : SpecString(field.Text()),
                  fmt::join(others, " and "));
  finding.Count(excluded);
  if (spec.extensions.size() > 1) return;
  const std::string right =
      (spec.experiment ? "" : ".") + spec.extensions.begin()->first;
  const Field block =
      spec.experiment ? spec.at->data : spec.spec.root()["kitti_config"];
  OfferEdits(finding.Hint("write " + SpecString(right)),
             spec.spec.Set(block, field.name(), right),
             /*safe=*/true);
}

void CheckFlip(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment || !spec.at->flip.IsSet()) return;
  const auto pair = FindMirroredClasses(spec.experiment->classes);
  if (!pair) return;
  OfferEdits(spec.Report(report, spec.at->flip, "a flipped {} looks like a {}",
                         SpecString(pair->first), SpecString(pair->second)),
             spec.spec.Edit(spec.at->flip, "0"));
}

}  // namespace

extern const Rule kClassUnmapped = {
    .name = "class-unmapped",
    .why =
        "The boxes of a class that is not a key of target_class_mapping are "
        "dropped, and their objects are trained as background. That may be "
        "meant; it is an error when no box is left.",
    .hint = "add a target_class_mapping for each class that should be learned",
    .severity = Severity::kWarning,
    .effect = Effect::kMend,
    .unsafe_fix = "map each class to itself",
    .explains = "dataset-empty split-empty",
    .check_spec = CheckMapping,
};

extern const Rule kMappingKeyUnused = {
    .name = "mapping-key-unused",
    .why =
        "A key that matches no class of the data is a typing error, or is "
        "left from a sample spec. It is an error when the class that it maps "
        "to gets no boxes at all. If it is close to the name of a class that "
        "would be dropped, dstrain stops.",
    .hint = "remove the mapping, or correct its key",
    .severity = Severity::kWarning,
    .unsafe_fix = "use the nearest name in the data",
    .explains = "class-unused",
};

extern const Rule kMappingCase = {
    .name = "mapping-case",
    .why =
        "dataset_convert stores class names in lower case and TAO compares "
        "keys exactly, so a key such as \"Car\" gives an mAP of 0. dstrain "
        "matches it anyway, unless the data has two such spellings.",
    .hint = "spell the key as the records do",
    .effect = Effect::kMend,
    .safe_fix = "spell the key as the records do",
};

extern const Rule kImageExtensionExcludes = {
    .name = "image-extension-excludes",
    .why =
        "TAO takes only images whose names end exactly in image_extension. "
        "Its converter skips the others in silence, and its training fails "
        "at the first. dsprep and dstrain take them all.",
    .hint = "give all images one extension, and name it",
    .effect = Effect::kMend,
    .safe_fix = "name the extension that all images have",
    .check_spec = CheckExtension,
};

extern const Rule kFlipChangesClass = {
    .name = "flip-changes-class",
    .why =
        "A horizontal flip keeps a box's class, so classes that differ only "
        "in left and right cannot be told apart.",
    .hint = "set the probability of horizontal flips to 0",
    .severity = Severity::kWarning,
    .unsafe_fix = "turn flips off",
    .check_spec = CheckFlip,
};

}  // namespace ds
