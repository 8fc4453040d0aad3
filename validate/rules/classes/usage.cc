#include "validate/rules/classes/usage.h"

#include "formats/labels/label_edits.h"

namespace ds {

ClassUsage::ClassUsage(const Evidence& evidence) {
  for (const Sample& sample : evidence.dataset.samples) {
    for (const Object& object : sample.objects) {
      if (object.ignore && object.label == Object::kNoClass) continue;
      Use& use = uses[object.label];
      if (use.boxes++ == 0) use.object = &object;
      if (use.samples.empty() || use.samples.back() != &sample)
        use.samples.push_back(&sample);
    }
  }
  for (const ClassList& list : evidence.dataset.class_lists) {
    for (const ClassList::Entry& entry : list.entries)
      declarations[entry.name].push_back({&list, entry.source});
  }
}

int64_t ClassUsage::BoxesOf(int label) const {
  const auto use = uses.find(label);
  return use == uses.end() ? 0 : use->second.boxes;
}

std::span<const Sample* const> ClassUsage::SamplesOf(int label) const {
  const auto use = uses.find(label);
  if (use == uses.end()) return {};
  return use->second.samples;
}

std::span<const ClassUsage::Declaration> ClassUsage::DeclarationsOf(
    std::string_view name) const {
  const auto found = declarations.find(name);
  if (found == declarations.end()) return {};
  return found->second;
}

Location ClassUsage::PlaceOf(int label, const Dataset& dataset) const {
  if (const auto all = DeclarationsOf(dataset.classes[label]); !all.empty()) {
    return {all[0].list->path, static_cast<int>(all[0].source.line)};
  }
  const auto use = uses.find(label);
  if (use == uses.end()) return {dataset.root};
  return Reporter::LabelLocation(*use->second.samples[0], use->second.object);
}

std::vector<TextEdit> Relabel(const Evidence& evidence,
                              std::span<const Sample* const> samples,
                              const NewClass& new_class) {
  std::vector<TextEdit> edits;
  for (const Sample* sample : samples) {
    for (const Object& object : sample->objects) {
      const std::optional<std::string> label = new_class(object);
      if (!label) continue;
      const std::vector<TextEdit> edit =
          RewriteClass(evidence.dataset.format, *sample, object,
                       evidence.Text(sample->label_path), *label);
      // Half a renumbering is worse than none.
      if (edit.empty()) return {};
      edits.push_back(edit[0]);
    }
  }
  return edits;
}

}  // namespace ds
