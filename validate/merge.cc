#include "validate/merge.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/string_map.h"

namespace ds {
namespace {

// Ids that are out of range are left for the rules to find.
void MatchClasses(Dataset& part, std::vector<std::string>& classes) {
  StringMap<int> known;
  for (int i = 0; i < std::ssize(classes); ++i) known.emplace(classes[i], i);
  std::vector<int> labels;
  for (const std::string& name : part.classes) {
    const auto [entry, is_new] = known.emplace(name, classes.size());
    if (is_new) classes.push_back(name);
    labels.push_back(entry->second);
  }
  for (Sample& sample : part.samples) {
    for (Object& object : sample.objects) {
      if (static_cast<size_t>(object.label) < labels.size())
        object.label = labels[object.label];
    }
  }
}

}  // namespace

void AppendDataset(Dataset part, Dataset& whole) {
  MatchClasses(part, whole.classes);
  if (whole.root.empty() && whole.samples.empty()) {
    whole.root = part.root;
    whole.format = part.format;
  }
  // Rules must not take a shard for a label file that they can edit.
  if (part.format == Format::kRecords) whole.format = Format::kRecords;
  for (Problem& problem : part.problems) {
    if (problem.sample >= 0) problem.sample += whole.samples.size();
    whole.problems.push_back(std::move(problem));
  }
  for (Sample& sample : part.samples) {
    if (sample.listed_in >= 0) sample.listed_in += whole.index_files.size();
    whole.samples.push_back(std::move(sample));
  }
  std::ranges::move(part.index_files, std::back_inserter(whole.index_files));
  std::ranges::move(part.class_lists, std::back_inserter(whole.class_lists));
  std::ranges::move(part.stray_labels, std::back_inserter(whole.stray_labels));
}

}  // namespace ds
