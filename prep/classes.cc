#include "prep/classes.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/text_file.h"
#include "validate/merge.h"

namespace ds {
namespace {

constexpr int kDropped = -1;

// Ids that are out of range stay so, for the rules to find.
int64_t Relabel(std::span<const int> new_labels, std::vector<Sample>& samples) {
  const auto is_known = [&](const Object& object) {
    return static_cast<size_t>(object.label) < new_labels.size();
  };
  int64_t dropped = 0;
  for (Sample& sample : samples) {
    dropped += std::erase_if(sample.objects, [&](const Object& object) {
      return is_known(object) && new_labels[object.label] == kDropped;
    });
    for (Object& object : sample.objects) {
      if (is_known(object)) object.label = new_labels[object.label];
    }
  }
  return dropped;
}

}  // namespace

int64_t RenameClasses(
    Dataset& dataset,
    const std::function<std::string(const std::string&)>& rename) {
  std::vector<std::string> classes;
  std::vector<int64_t> category_ids;
  std::vector<int> new_labels;
  StringMap<int> known;
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    const std::string name = rename(dataset.classes[i]);
    const auto [entry, added] =
        known.emplace(name, name.empty() ? kDropped : std::ssize(classes));
    new_labels.push_back(entry->second);
    if (!added || name.empty()) continue;
    classes.push_back(name);
    if (i < dataset.category_ids.size()) {
      category_ids.push_back(dataset.category_ids[i]);
    }
  }
  dataset.classes = std::move(classes);
  dataset.category_ids = std::move(category_ids);
  return Relabel(new_labels, dataset.samples);
}

absl::StatusOr<int64_t> MapClasses(std::span<const std::string> rules,
                                   std::span<Dataset> datasets) {
  if (rules.empty()) return 0;
  std::vector<std::string> classes;
  for (const Dataset& dataset : datasets) classes.append_range(dataset.classes);

  std::map<std::string, std::string> map;
  for (const std::string& rule : rules) {
    const size_t equals = rule.rfind('=');
    if (equals == std::string::npos) {
      return WithHint(CannotRun("--map {} has no '='", rule),
                      "write OLD=NEW to rename or merge, or OLD= to drop");
    }
    const std::string from = rule.substr(0, equals);
    const std::string to(Trim(std::string_view(rule).substr(equals + 1)));
    if (!std::ranges::contains(classes, from)) {
      return NoSuchClass("--map", from, classes);
    }
    if (map.emplace(from, to).first->second != to) {
      return WithHint(
          CannotRun("--map names '{}' twice, with different results", from),
          "keep one of the two");
    }
  }
  int64_t dropped = 0;
  for (Dataset& dataset : datasets) {
    dropped += RenameClasses(dataset, [&](const std::string& name) {
      return map.contains(name) ? map[name] : name;
    });
  }
  return dropped;
}

void Append(Dataset other, Dataset& dataset) {
  std::ranges::move(other.unlisted_images,
                    std::back_inserter(dataset.unlisted_images));
  std::ranges::move(other.unlisted_labelled_images,
                    std::back_inserter(dataset.unlisted_labelled_images));
  // Each source has been judged by itself.
  other.problems.clear();
  other.class_lists.clear();
  AppendDataset(std::move(other), dataset);
  if (dataset.category_ids.size() != dataset.classes.size()) {
    dataset.category_ids.clear();
  }
}

absl::Status NoSuchClass(std::string_view flag, const std::string& name,
                         std::span<const std::string> classes) {
  absl::Status error = CannotRun("{}: there is no class '{}'", flag, name);
  if (classes.empty()) return error;
  const std::string& nearest =
      *std::ranges::min_element(classes, {}, [&](const std::string& other) {
        return EditDistance(Folded(name), Folded(other));
      });
  return WithHint(error,
                  fmt::format("the nearest is {}; dsprep stats lists them all",
                              Quoted(nearest)));
}

}  // namespace ds
