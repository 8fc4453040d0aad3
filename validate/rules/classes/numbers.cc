// Classes by their ids and their counts.
#include <fmt/format.h>

#include <algorithm>

#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/text_file.h"
#include "validate/rules/classes/usage.h"
#include "validate/rules/common.h"

namespace ds {

extern const Rule kClassIdsOneBased;

namespace {

// A row that was not read would keep its old id.
bool AllRowsWereRead(const Dataset& dataset) {
  return !dataset.partly_read &&
         std::ranges::none_of(dataset.problems, [](const Problem& problem) {
           return problem.rule.starts_with("label-") && !problem.understood;
         });
}

void CheckIds(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const auto& uses = evidence.Get<ClassUsage>().uses;
  const int count = dataset.classes.size();
  if (uses.empty() ||
      (uses.begin()->first >= 0 && uses.rbegin()->first < count)) {
    return;
  }
  if (uses.begin()->first == 1 && uses.rbegin()->first == count &&
      2 * std::ssize(uses) >= count && !dataset.partly_read) {
    const ClassUsage::Use& last = uses.rbegin()->second;
    Finding& finding =
        report.As(kClassIdsOneBased)
            .At(Reporter::LabelLocation(*last.samples[0], last.object),
                "the ids run from 1 to {}, but the names from 0 to {}", count,
                count - 1)
            .Underline(last.object->source);
    if (!AllRowsWereRead(dataset)) return;
    finding.Offer({.plan = [&evidence] {
      const auto all =
          SamplesWhere(evidence.dataset, [](const Sample&) { return true; });
      return Relabel(evidence, all, [](const Object& object) {
        return std::to_string(object.label - 1);
      });
    }});
    return;
  }
  for (const auto& [id, use] : uses) {
    if (id >= 0 && id < count) continue;
    report
        .On(*use.samples[0], *use.object,
            "the class id {} has no name: there {} {}", id,
            count == 1 ? "is" : "are", Counted(count, "class", "classes"))
        .Count(use.boxes)
        .spoiled = use.samples;
  }
}

// The labels below a second names file get the ids of the dataset's classes,
// and the file gets their names.
std::vector<TextEdit> RemapYolo(const Evidence& evidence,
                                const ClassList& list) {
  const Dataset& dataset = evidence.dataset;
  StringMap<size_t> id_of;
  for (size_t i = 0; i < dataset.classes.size(); ++i)
    id_of.emplace(dataset.classes[i], i);
  std::vector<std::string> ids;
  for (const ClassList::Entry& entry : list.entries) {
    const auto found = id_of.find(entry.name);
    if (found == id_of.end()) return {};
    ids.push_back(std::to_string(found->second));
  }
  const auto beside = SamplesWhere(dataset, [&](const Sample& sample) {
    return FolderOf(sample.label_path) == FolderOf(list.path);
  });
  std::vector<TextEdit> edits =
      Relabel(evidence, beside,
              [&](const Object& object) -> std::optional<std::string> {
                if (static_cast<size_t>(object.label) >= ids.size())
                  return std::nullopt;
                return ids[object.label];
              });
  if (edits.empty()) return {};
  edits.push_back({list.path, 0,
                   static_cast<uint32_t>(evidence.Text(list.path).size()),
                   fmt::format("{}\n", fmt::join(dataset.classes, "\n"))});
  return edits;
}

// An entry of `list` that contradicts `first`, and the entry there. An id that
// has another name is no fault if that may be a renaming.
std::optional<std::pair<ClassList::Entry, ClassList::Entry>> FindConflict(
    const ClassList& first, const ClassList& list, bool allow_renaming) {
  StringMap<const ClassList::Entry*> by_name, by_id;
  for (const ClassList::Entry& entry : first.entries) {
    by_name.emplace(entry.name, &entry);
    by_id.emplace(entry.id, &entry);
  }
  for (const ClassList::Entry& entry : list.entries) {
    const auto same_id = by_id.find(entry.id);
    if (same_id != by_id.end() &&
        Folded(same_id->second->name) == Folded(entry.name)) {
      continue;
    }
    if (const auto same = by_name.find(entry.name); same != by_name.end()) {
      return std::pair(entry, *same->second);
    }
    if (same_id != by_id.end() && !allow_renaming) {
      return std::pair(entry, *same_id->second);
    }
  }
  return std::nullopt;
}

void CheckLists(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const bool is_coco = dataset.format == Format::kCoco;
  if (!is_coco && dataset.format != Format::kYolo) return;
  for (size_t i = 1; i < dataset.class_lists.size(); ++i) {
    const ClassList& first = dataset.class_lists[0];
    const ClassList& list = dataset.class_lists[i];
    const auto conflict = FindConflict(
        first, list, !is_coco && NameOf(first.path) != NameOf(list.path));
    if (!conflict) continue;
    const auto& [here, there] = *conflict;
    Finding& finding =
        report
            .At({list.path, static_cast<int>(here.source.line)},
                "{} has the id {} here, but in {}, {} has the id {}",
                Quoted(here.name), here.id, first.path, Quoted(there.name),
                there.id)
            .Underline(here.source)
            .Also(Location{first.path, static_cast<int>(there.source.line)},
                  "the other list");
    if (is_coco) {
      // The reader has matched the classes by name.
      finding.Does(Effect::kMend).Offer({.plan = [&evidence, &first, &list] {
        return RenumberCocoCategories(list.path, evidence.Text(list.path),
                                      first);
      }});
    } else if (AllRowsWereRead(dataset)) {
      finding.Offer(
          {.plan = [&evidence, &list] { return RemapYolo(evidence, list); }});
    }
  }
}

void CheckUnused(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (dataset.class_lists.empty() || !AllRowsWereRead(dataset)) return;
  const ClassUsage& usage = evidence.Get<ClassUsage>();
  std::vector<std::string> names;
  Location first;
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    if (usage.BoxesOf(i) > 0) continue;
    if (names.empty()) first = usage.PlaceOf(i, dataset);
    names.push_back(Quoted(dataset.classes[i]));
  }
  if (names.empty()) return;
  report
      .At(first, "{} {} no boxes: {}",
          Counted(names.size(), "class", "classes"),
          names.size() == 1 ? "has" : "have", Listed(names))
      .Count(names.size());
}

void CheckRare(const Evidence& evidence, Reporter& report) {
  constexpr int64_t kHandful = 10;
  constexpr int64_t kImbalance = 50;
  const Dataset& dataset = evidence.dataset;
  const ClassUsage& usage = evidence.Get<ClassUsage>();
  std::vector<std::pair<int64_t, int>> counts;
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    if (usage.BoxesOf(i) > 0) counts.emplace_back(usage.BoxesOf(i), i);
  }
  if (counts.empty() || dataset.partly_read) return;
  std::ranges::sort(counts);
  const auto [most, commonest] = counts.back();
  std::vector<std::string> rare;
  for (const auto& [boxes, label] : counts) {
    // In a small sample every class has a handful.
    const bool is_handful = boxes < kHandful && most >= kHandful * kHandful;
    if (!is_handful && boxes * kImbalance >= most) break;
    rare.push_back(fmt::format("{} {}", Quoted(dataset.classes[label]), boxes));
  }
  if (rare.empty()) return;
  report
      .At(usage.PlaceOf(counts[0].second, dataset),
          "few boxes beside the {} of {}: {}", WithCommas(most),
          Quoted(dataset.classes[commonest]), Listed(rare))
      .Count(rare.size());
}

}  // namespace

extern const Rule kClassIdOutOfRange = {
    .name = "class-id-out-of-range",
    .why =
        "A label's class id is negative or past the last name, as when ids "
        "of a longer list survive. Training ends in a device-side assert, or "
        "skips the boxes.",
    .hint = "add the missing names, or correct the ids",
    .effect = Effect::kStop,
    .check_dataset = CheckIds,
};

extern const Rule kClassIdsOneBased = {
    .name = "class-ids-one-based",
    .why =
        "The ids count from 1, as COCO's do, while YOLO's names count from "
        "0. Every box has its neighbour's name, and the last class has none.",
    .hint = "subtract 1 from every class id",
    .effect = Effect::kStop,
    .unsafe_fix = "subtract 1 from every class id",
    .explains = "class-unused class-rare split-class-missing",
};

extern const Rule kClassCountMismatch = {
    .name = "class-count-mismatch",
    .why =
        "`nc` or `classes` disagrees with the names, or the names are absent "
        "or have gaps. Trainers refuse the dataset or shift the names.",
    .hint = "give each id one name, and count them",
    .effect = Effect::kStop,
    .safe_fix = "set the count, if every id has a name",
    .unsafe_fix = "remove a blank line between names",
};

extern const Rule kClassListDiffers = {
    .name = "class-list-differs",
    .why =
        "Two files give the classes different ids, as when splits are "
        "exported one by one. Predictions look right while mAP is 0, or "
        "names are swapped.",
    .hint = "export all parts with one list of classes",
    .effect = Effect::kStop,
    .unsafe_fix = "renumber the later file's classes by their names",
    .check_dataset = CheckLists,
};

extern const Rule kClassUnused = {
    .name = "class-unused",
    .why =
        "A declared class has no boxes. Its AP is 0 or undefined, and may "
        "pull down the mean.",
    .hint =
        "add examples, or drop the class with `dsprep convert SRC -o DIR --to "
        "FORMAT --map NAME=`",
    .severity = Severity::kWarning,
    .check_dataset = CheckUnused,
};

extern const Rule kClassRare = {
    .name = "class-rare",
    .why =
        "A class has under 10 boxes while another has 100, or is outnumbered "
        "more than 50 to 1. It is hard to learn, and its AP is noise.",
    .hint =
        "add examples, or merge it into a similar class with `dsprep convert "
        "SRC -o DIR --to FORMAT --map OLD=NEW`",
    .severity = Severity::kNote,
    .check_dataset = CheckRare,
};

}  // namespace ds
