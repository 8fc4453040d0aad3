#include "validate/specs/class_mapping.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/string_map.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr int kDropped = -2;

// TAO's converter lowers the case, and removes the spaces of COCO's names.
std::string Spelling(std::string_view name) {
  std::string spelling = Folded(name);
  std::erase(spelling, ' ');
  return spelling;
}

// A YOLO file may write an id that its names lack.
bool IsNamed(const Object& object, const Dataset& dataset) {
  return object.label >= 0 && object.label < std::ssize(dataset.classes);
}

// Dataset::classes and then DontCare, with the boxes of each.
std::vector<SourceClass> CountClasses(const Dataset& dataset) {
  const bool in_tao_shards =
      std::ranges::any_of(dataset.samples, [](const Sample& sample) {
        return sample.record && sample.split.empty();
      });
  std::vector<SourceClass> classes;
  classes.reserve(dataset.classes.size() + 1);
  for (const std::string& name : dataset.classes) {
    classes.push_back({.name = name, .in_tao_shards = in_tao_shards});
  }
  classes.push_back({.name = "DontCare"});
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) {
      if (object.label == Object::kNoClass) ++classes.back().boxes;
      if (IsNamed(object, dataset)) ++classes[object.label].boxes;
    }
  }
  return classes;
}

void MatchKeys(const std::map<std::string, std::string>& mapping,
               std::vector<SourceClass>& classes) {
  StringMap<std::string> key_spelled;
  for (const auto& [key, value] : mapping)
    key_spelled.try_emplace(Spelling(key), key);
  StringMap<std::vector<std::string>> classes_spelled;
  for (const SourceClass& each : classes) {
    if (each.boxes > 0)
      classes_spelled[Spelling(each.name)].push_back(each.name);
  }
  for (SourceClass& each : classes) {
    const auto key = key_spelled.find(Spelling(each.name));
    if (each.boxes == 0 || key == key_spelled.end()) continue;
    const std::vector<std::string>& alike = classes_spelled[key->first];
    if (mapping.contains(each.name)) {
      each.key = each.name;
    } else if (alike.size() == 1) {
      each.key = key->second;
    } else {
      each.rival = alike[alike[0] == each.name ? 1 : 0];
    }
  }
}

// The experiment's label for each of `classes`.
std::vector<int> LabelsOf(const std::vector<SourceClass>& classes,
                          const Experiment& experiment) {
  StringMap<int> label_of;
  for (int i = 0; i < std::ssize(experiment.classes); ++i)
    label_of.emplace(experiment.classes[i], i);
  std::vector<int> labels(classes.size(), kDropped);
  for (size_t i = 0; i < classes.size(); ++i) {
    if (!classes[i].key) continue;
    const auto found =
        label_of.find(experiment.data.class_mapping.at(*classes[i].key));
    if (found != label_of.end()) labels[i] = found->second;
  }
  return labels;
}

void AddByName(std::vector<SourceClass> more,
               std::vector<SourceClass>& classes) {
  std::map<std::pair<std::string, std::optional<std::string>>, size_t> places;
  for (size_t i = 0; i < classes.size(); ++i)
    places.emplace(std::pair(classes[i].name, classes[i].key), i);
  for (SourceClass& each : more) {
    if (each.boxes == 0) continue;
    const auto [place, is_new] =
        places.emplace(std::pair(each.name, each.key), classes.size());
    if (is_new) {
      classes.push_back(std::move(each));
    } else {
      classes[place->second].boxes += each.boxes;
      classes[place->second].in_tao_shards |= each.in_tao_shards;
    }
  }
}

}  // namespace

void MapClasses(const Experiment& experiment, Dataset& dataset,
                std::vector<SourceClass>& classes) {
  std::vector<SourceClass> own = CountClasses(dataset);
  MatchKeys(experiment.data.class_mapping, own);
  const std::vector<int> labels = LabelsOf(own, experiment);
  const int dont_care = labels.back();
  if (dont_care == kDropped) own.pop_back();

  for (Sample& sample : dataset.samples) {
    for (Object& object : sample.objects) {
      if (IsNamed(object, dataset)) {
        object.label = labels[object.label];
      } else if (object.label != Object::kNoClass) {
        // It stays out of range, for the rules to find.
        object.label = std::max<int>(object.label, experiment.classes.size());
      } else if (dont_care != kDropped) {
        object.label = dont_care;
        object.ignore = false;
      }
    }
    std::erase_if(sample.objects, [](const Object& object) {
      return object.label == kDropped;
    });
  }
  dataset.classes = experiment.classes;
  AddByName(std::move(own), classes);
}

Dataset AsConverted(const Experiment& experiment, Dataset labels,
                    std::vector<SourceClass>& classes) {
  for (std::string& name : labels.classes) name = LowerCase(name);
  MapClasses(experiment, labels, classes);
  for (SourceClass& each : classes) each.in_tao_shards = true;
  return labels;
}

}  // namespace ds
