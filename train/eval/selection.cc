#include "train/eval/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

#include "base/console.h"
#include "base/text.h"
#include "formats/labels/label_writer.h"

namespace ds {
namespace {

constexpr std::string_view kAllSplits = "all";

absl::StatusOr<std::string_view> ChooseSplit(std::string_view wanted,
                                             const Dataset& dataset) {
  std::set<std::string_view> present;
  for (const Sample& sample : dataset.samples) {
    if (!sample.split.empty()) present.insert(sample.split);
  }
  if (wanted.empty()) {
    if (present.contains(kValSplit)) return kValSplit;
    if (present.contains(kTestSplit)) return kTestSplit;
    Notice(
        "{} has no validation or test split, so all of it is scored. "
        "Images that the model was trained on flatter it: `dstrain evaluate -e "
        "RUN/spec.txt -m RUN` scores those that its run held out.",
        dataset.root);
    return kAllSplits;
  }
  for (const auto& [split, spelling] : dataset.split_names) {
    if (wanted == spelling) wanted = split;
  }
  if (wanted == kAllSplits || present.contains(wanted)) return wanted;
  present.insert(kAllSplits);
  return WithHint(
      BadInput({dataset.root}, "there are no labelled images in a split '{}'",
               wanted),
      fmt::format("give --split one of: {}", fmt::join(present, ", ")));
}

template <typename Range, typename Projection = std::identity>
auto FindName(const Range& range, const std::string& name,
              Projection name_of = {}) {
  const auto exact = std::ranges::find(range, name, name_of);
  if (exact != range.end()) return exact;
  const std::string loose = Folded(KittiClassName(name));
  return std::ranges::find_if(range, [&](const auto& element) {
    return Folded(KittiClassName(std::invoke(name_of, element))) == loose;
  });
}

}  // namespace

absl::Status KeepSplit(std::string_view split, Dataset& dataset) {
  ASSIGN_OR_RETURN(split, ChooseSplit(split, dataset));
  if (split == kAllSplits) return absl::OkStatus();
  Notice("Scoring the {} split of {}.", split, dataset.root);

  std::vector<Sample> kept;
  std::vector<int> places;  // Of each sample among those, or -1.
  for (Sample& sample : dataset.samples) {
    const bool keep = sample.split == split;
    places.push_back(keep ? static_cast<int>(kept.size()) : -1);
    if (keep) kept.push_back(std::move(sample));
  }
  dataset.samples = std::move(kept);
  std::erase_if(dataset.problems, [&](const Problem& problem) {
    return problem.sample >= 0 && places[problem.sample] < 0;
  });
  for (Problem& problem : dataset.problems) {
    if (problem.sample >= 0) problem.sample = places[problem.sample];
  }
  return absl::OkStatus();
}

std::optional<int> FindClass(const std::vector<std::string>& classes,
                             const std::string& name) {
  const auto found = FindName(classes, name);
  if (found == classes.end()) return std::nullopt;
  return found - classes.begin();
}

absl::Status AdoptClasses(const std::vector<std::string>& classes,
                          const std::map<std::string, std::string>& mapping,
                          Dataset& dataset) {
  std::vector<std::optional<int>> labels;
  for (const std::string& name : dataset.classes) {
    const auto mapped = FindName(
        mapping, name, &std::pair<const std::string, std::string>::first);
    labels.push_back(
        FindClass(classes, mapped == mapping.end() ? name : mapped->second));
  }

  std::set<std::string_view> unknown;
  int64_t left_out = 0;
  int64_t kept = 0;
  for (Sample& sample : dataset.samples) {
    left_out += static_cast<int64_t>(
        std::erase_if(sample.objects, [&](const Object& object) {
          if (object.label == Object::kNoClass || labels[object.label])
            return false;
          unknown.insert(dataset.classes[object.label]);
          return true;
        }));
    for (Object& object : sample.objects) {
      if (object.label == Object::kNoClass) continue;
      object.label = labels[object.label].value_or(0);
      ++kept;
    }
  }
  if (left_out > 0 && kept == 0) {
    return WithHint(
        BadInput({dataset.root}, "the labels have {}, but the model knows {}",
                 fmt::join(unknown, ", "), fmt::join(classes, ", ")),
        "name the classes with --names, or map them with the training spec "
        "(-e)");
  }
  if (left_out > 0) {
    Notice("Left out {} of classes that the model does not know: {}.",
           Counted(left_out, "box", "boxes"), fmt::join(unknown, ", "));
  }
  dataset.classes = classes;
  return absl::OkStatus();
}

}  // namespace ds
