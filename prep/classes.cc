#include "prep/classes.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/string_map.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr int kDropped = -1;

// The index of each of `names` in `classes`, to which new ones are added.
std::vector<int> Enrol(std::span<const std::string> names,
                       std::vector<std::string>& classes) {
  StringMap<int> known;
  for (int i = 0; i < std::ssize(classes); ++i) known.emplace(classes[i], i);
  std::vector<int> indices;
  for (const std::string& name : names) {
    const auto [entry, added] = known.emplace(name, classes.size());
    if (added) classes.push_back(name);
    indices.push_back(entry->second);
  }
  return indices;
}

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
  for (const Dataset& dataset : datasets) Enrol(dataset.classes, classes);

  std::map<std::string, std::string> map;
  for (const std::string& rule : rules) {
    const size_t equals = rule.rfind('=');
    if (equals == std::string::npos) {
      return WithHint(CannotRun("--map {} has no '='", rule),
                      "write OLD=NEW to rename or merge, or OLD= to drop");
    }
    const std::string from = rule.substr(0, equals);
    const std::string to(Trim(std::string_view(rule).substr(equals + 1)));
    if (std::ranges::count(classes, from) == 0) {
      return NoSuchClass("--map", from, classes);
    }
    if (map.emplace(from, to).first->second != to) {
      return CannotRun("--map names '{}' twice, with different results", from);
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
  Relabel(Enrol(other.classes, dataset.classes), other.samples);
  if (dataset.category_ids.size() != dataset.classes.size()) {
    dataset.category_ids.clear();
  }
  for (Sample& sample : other.samples) {
    if (sample.listed_in >= 0) sample.listed_in += dataset.index_files.size();
    dataset.samples.push_back(std::move(sample));
  }
  std::ranges::move(other.index_files, std::back_inserter(dataset.index_files));
  std::ranges::move(other.stray_labels,
                    std::back_inserter(dataset.stray_labels));
  std::ranges::move(other.unlisted_images,
                    std::back_inserter(dataset.unlisted_images));
  std::ranges::move(other.unlisted_labelled_images,
                    std::back_inserter(dataset.unlisted_labelled_images));
}

absl::Status NoSuchClass(std::string_view flag, const std::string& name,
                         std::span<const std::string> classes) {
  absl::Status error = CannotRun("{}: there is no class '{}'", flag, name);
  if (classes.empty()) return error;
  const std::string& nearest =
      *std::ranges::min_element(classes, {}, [&](const std::string& other) {
        return EditDistance(Folded(name), Folded(other));
      });
  return WithHint(error, fmt::format("the nearest is '{}'; dsprep stats lists "
                                     "them all",
                                     nearest));
}

}  // namespace ds
