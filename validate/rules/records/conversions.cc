#include "validate/rules/records/conversions.h"

#include <algorithm>
#include <cmath>

#include "base/paths.h"
#include "base/text.h"
#include "validate/lint_specs.h"

namespace ds {
namespace {

// To within the pixel that TAO's converter may round away.
bool IsSameObject(const Sample& sample, const Object& a, const Object& b) {
  const Box one = sample.BoxOf(a);
  const Box other = sample.BoxOf(b);
  return a.label == b.label &&
         std::max({std::abs(one.x_min - other.x_min),
                   std::abs(one.y_min - other.y_min),
                   std::abs(one.x_max - other.x_max),
                   std::abs(one.y_max - other.y_max)}) < 1;
}

// Records keep the order of the rows, without the boxes that have no area.
bool HoldsLabels(const Sample& record, const Sample& labels) {
  std::vector<Object> stored = record.objects;
  std::erase_if(stored, [](const Object& object) { return object.ignore; });
  auto next = stored.begin();
  for (const Object& object : labels.objects) {
    if (object.ignore) continue;
    const Box box = labels.BoxOf(object);
    if (next != stored.end() && IsSameObject(labels, object, *next)) {
      ++next;
    } else if (std::min(box.Width(), box.Height()) >= 1) {
      return false;
    }
  }
  return next == stored.end();
}

// The label files of `conversion` that say something else than the records.
std::vector<std::string> ChangedLabels(const SpecEvidence& spec,
                                       const SpecEvidence& conversion) {
  StringMap<const Sample*> records;
  for (const Sample& sample : spec.data->dataset.samples) {
    // Ours hold their images, and have a manifest to tell.
    if (sample.record && sample.image.length == ImageSource::kWholeFile)
      records.emplace(AbsolutePath(sample.image.path), &sample);
  }
  std::vector<std::string> changed;
  if (records.empty()) return changed;
  std::vector<SourceClass> classes;
  const Dataset labels =
      AsConverted(*spec.experiment, conversion.data->dataset, classes);
  for (const Sample& sample : labels.samples) {
    if (sample.label_path.empty() || sample.image.path.empty()) continue;
    const auto record = records.find(AbsolutePath(sample.image.path));
    if (record != records.end() && !HoldsLabels(*record->second, sample))
      changed.push_back(sample.label_path);
  }
  return changed;
}

}  // namespace

void CheckShardCount(const SpecEvidence& spec, Reporter& report) {
  if (!spec.conversion || !spec.data) return;
  const auto* kitti = std::get_if<KittiConversion>(&spec.conversion->source);
  if (!kitti || !kitti->sequence_file.empty()) return;
  const int64_t images = std::ssize(spec.data->dataset.samples);
  const double percent = std::clamp<double>(kitti->validation_percent, 0, 100);
  const auto held_out = static_cast<int64_t>(images * percent / 100);
  const int64_t smallest =
      held_out > 0 ? std::min(held_out, images - held_out) : images;
  if (smallest <= 0 || smallest >= kitti->shards) return;
  const Field shards = spec.spec.root()["kitti_config.num_shards"];
  OfferEdits(spec.Report(report, shards, "a fold of {} cannot fill {} shards",
                         Counted(smallest, "image"), kitti->shards),
             spec.spec.Edit(shards, std::to_string(smallest)), /*safe=*/true);
}

void CompareRecordsWithLabels(const SpecEvidence& spec, Reporter& report) {
  if (!spec.experiment || !spec.data) return;
  std::vector<Field> sources = spec.at->training_sources;
  sources.append_range(spec.at->validation_sources);
  for (const Field& source : sources) {
    const auto conversions = spec.ConversionsOf(source);
    if (conversions.size() != 1) continue;
    const SpecEvidence& conversion = *conversions[0];
    if (!conversion.data ||
        !conversion.conversion->modifier.class_mapping.empty()) {
      continue;
    }
    const std::vector<std::string> changed = ChangedLabels(spec, conversion);
    if (changed.empty()) continue;
    Finding& finding = spec.Report(
        report, source["tfrecords_path"], "{} other boxes than these records",
        Counted(changed.size(), "label file has", "label files have"));
    finding.Count(changed.size())
        .Hint("convert again: `dsprep dataset_convert` with " +
              conversion.spec.path);
    for (size_t i = 0; i < std::min<size_t>(changed.size(), 5); ++i)
      finding.Also(Location{changed[i]}, "changed");
  }
}

}  // namespace ds
