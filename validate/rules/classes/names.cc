// Classes by their spelling.
#include <algorithm>

#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/text_file.h"
#include "validate/rules/classes/usage.h"

namespace ds {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Equal for names that differ in letter case, spacing or Unicode form. Single
// letters keep their case, as they do for whoever detects characters, and
// digits their spacing: "1_12" is not "11_2".
std::string KeyOf(std::string_view name) {
  if (Trim(name).size() == 1) return std::string(Trim(name));
  std::string key;
  bool after_gap = false;
  for (const char c : Folded(name)) {
    const bool is_gap = c == ' ' || c == '\t' || c == '_' || c == '-';
    if (after_gap && IsDigit(c) && !key.empty() && IsDigit(key.back()))
      key += ' ';
    if (!is_gap) key += c;
    after_gap = is_gap;
  }
  return key;
}

bool LabelsHoldNames(const Dataset& dataset) {
  return dataset.format == Format::kKitti || dataset.format == Format::kVoc;
}

// Renames a class wherever its name is written. Where labels hold ids and a
// list has both names, merging would renumber classes, and is left to dsprep.
std::optional<Fix> Rename(const Evidence& evidence, int label,
                          std::string name) {
  const Dataset& dataset = evidence.dataset;
  const std::string& old_name = dataset.classes[label];
  if (dataset.format == Format::kRecords || dataset.partly_read ||
      name.find_first_of("\"'\\") != name.npos) {
    return std::nullopt;
  }
  const ClassUsage& usage = evidence.Get<ClassUsage>();
  // A name that one list repeats has no one line to edit.
  const auto places = usage.DeclarationsOf(old_name);
  if (places.size() > dataset.class_lists.size()) return std::nullopt;
  Fix fix;
  for (const ClassUsage::Declaration& place : places) {
    const std::string& path = place.list->path;
    if (place.source.length == 0) return std::nullopt;
    const auto others = usage.DeclarationsOf(name);
    if (!std::ranges::contains(others, place.list,
                               &ClassUsage::Declaration::list)) {
      fix.edits.push_back(
          {path, place.source.offset, place.source.length, name});
    } else if (LabelsHoldNames(dataset)) {
      fix.edits.push_back(RemoveLine(path, evidence.Text(path), place.source));
    } else {
      return std::nullopt;
    }
  }
  if (!LabelsHoldNames(dataset)) return fix;
  fix.plan = [&evidence, &usage, label, name = std::move(name)] {
    return Relabel(evidence, usage.SamplesOf(label), [&](const Object& object) {
      return object.label == label ? std::optional(name) : std::nullopt;
    });
  };
  return fix;
}

void ReportVariant(const Evidence& evidence, int label, int usual,
                   std::string_view relation, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const ClassUsage& usage = evidence.Get<ClassUsage>();
  const std::string& name = dataset.classes[label];
  const std::string& usual_name = dataset.classes[usual];
  Finding& finding =
      report
          .At(usage.PlaceOf(label, dataset), "{} ({}) {} {} ({})", Quoted(name),
              Counted(usage.BoxesOf(label), "box", "boxes"), relation,
              Quoted(usual_name), Counted(usage.BoxesOf(usual), "box", "boxes"))
          .Also(usage.PlaceOf(usual, dataset), "the usual spelling");
  finding.fix = Rename(evidence, label, usual_name);
  if (finding.fix) finding.fix->safe = Trim(name) == usual_name;
}

// Short names and numbered ones differ by one letter on purpose.
bool IsTypoOf(const std::string& rare, const std::string& common) {
  const auto digits = [](std::string name) {
    std::erase_if(name, std::not_fn(IsDigit));
    return name;
  };
  const auto has_letter_suffix = [](std::string_view name) {
    return name.find_last_of(" _-") + 2 == name.size();
  };
  return common.size() >= 5 && std::max(rare.size(), common.size()) <= 64 &&
         digits(rare) == digits(common) && !has_letter_suffix(common) &&
         EditDistance(LowerCase(rare), LowerCase(common)) == 1;
}

void CheckRepeats(const Dataset& dataset, Reporter& report) {
  for (const ClassList& list : dataset.class_lists) {
    StringMap<const ClassList::Entry*> seen;
    for (const ClassList::Entry& entry : list.entries) {
      const auto [first, is_new] = seen.emplace(entry.name, &entry);
      if (is_new) continue;
      report
          .At({list.path, static_cast<int>(entry.source.line)},
              "{} is declared twice, with the ids {} and {}",
              Quoted(entry.name), first->second->id, entry.id)
          .Underline(entry.source);
    }
  }
}

void CheckVariants(const Evidence& evidence, Reporter& report) {
  // Comparing all pairs takes too long above this, and finds real neighbours.
  constexpr size_t kMaxClassesForTypos = 200;
  constexpr int64_t kTypoRarity = 20;
  const Dataset& dataset = evidence.dataset;
  const std::vector<std::string>& names = dataset.classes;
  const ClassUsage& usage = evidence.Get<ClassUsage>();
  CheckRepeats(dataset, report);
  const auto merit = [&](int i) {
    return std::pair(Trim(names[i]) == names[i], usage.BoxesOf(i));
  };
  StringMap<int> usual;
  for (size_t i = 0; i < names.size(); ++i) {
    int& best = usual.emplace(KeyOf(names[i]), i).first->second;
    if (merit(i) > merit(best)) best = i;
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (const int best = usual[KeyOf(names[i])]; names[best] != names[i]) {
      ReportVariant(evidence, i, best, "is another spelling of", report);
    } else if (Trim(names[i]) != names[i]) {
      Finding& finding =
          report.At(usage.PlaceOf(i, dataset), "{} starts or ends with a space",
                    Quoted(names[i]));
      finding.fix = Rename(evidence, i, std::string(Trim(names[i])));
      if (finding.fix) finding.fix->safe = true;
    } else if (names.size() <= kMaxClassesForTypos && usage.BoxesOf(i) > 0) {
      for (size_t j = 0; j < names.size(); ++j) {
        if (usage.BoxesOf(j) < kTypoRarity * usage.BoxesOf(i) ||
            !IsTypoOf(names[i], names[j])) {
          continue;
        }
        ReportVariant(evidence, i, j, "may be a typo for", report);
        break;
      }
    }
  }
}

void CheckPortable(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const RunContext& context = evidence.context;
  const bool has_columns =
      context.target == Format::kKitti ||
      (context.for_tao && dataset.format == Format::kKitti);
  if (!has_columns && !context.for_tao) return;
  const ClassUsage& usage = evidence.Get<ClassUsage>();
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    const std::string& name = dataset.classes[i];
    if (usage.BoxesOf(i) == 0) continue;
    if (has_columns && SplitFields(name).size() > 1) {
      std::string joined(Trim(name));
      std::ranges::replace(joined, ' ', '_');
      report
          .At(usage.PlaceOf(i, dataset),
              "the space in {} shifts KITTI's columns for other tools",
              Quoted(name))
          .Hint("write " + Quoted(joined) + ", in labels and specs")
          .fix = Rename(evidence, i, joined);
    } else if (context.for_tao && !std::ranges::all_of(name, IsAscii)) {
      report.At(usage.PlaceOf(i, dataset),
                "{} is not ASCII, which TAO's converter fails on",
                Quoted(name));
    }
  }
}

}  // namespace

extern const Rule kClassNameVariants = {
    .name = "class-name-variants",
    .why =
        "Names that differ in letter case, spacing or Unicode form, or by a "
        "typo, become separate classes that compete for the same objects. "
        "TAO merges those that differ in case; other trainers do not.",
    .hint =
        "use one spelling, or merge them with `dsprep convert SRC -o DIR --to "
        "FORMAT --map OLD=NEW`",
    .severity = Severity::kWarning,
    .safe_fix = "remove spaces around a name",
    .unsafe_fix = "rename the rarer spelling to the usual one",
    .explains = "class-rare split-class-missing",
    .check_dataset = CheckVariants,
};

extern const Rule kClassNameUnportable = {
    .name = "class-name-unportable",
    .why =
        "A space in a class name shifts the columns of a KITTI row, and TAO's "
        "converter fails on a name that is not ASCII. Names are checked only "
        "where KITTI is written or a TAO spec reads the data.",
    .hint = "use ASCII letters, digits and underscores, in labels and specs",
    .severity = Severity::kWarning,
    .unsafe_fix =
        "write underscores for spaces in the labels; mapping-key-unused then "
        "mends the specs that are linted with them",
    .check_dataset = CheckPortable,
};

}  // namespace ds
