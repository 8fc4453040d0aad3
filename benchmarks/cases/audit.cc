// How many planted faults `dstrain audit` finds in a real dataset, with a model
// that was trained on the faulty labels.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/paths.h"
#include "base/random.h"
#include "benchmarks/bench.h"
#include "formats/image/image.h"
#include "formats/labels/dataset_writer.h"
#include "formats/open_dataset.h"

namespace ds {
namespace {

struct Fault {
  int sample;
  Box box;  // As it was.
};

// A third each are removed, relabelled, and shifted by 30 to 50% of a side.
std::vector<Fault> Spoil(Dataset& dataset, double share) {
  Random random({1});
  std::vector<std::pair<int, Object*>> all;
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    for (Object& object : dataset.samples[i].objects)
      all.emplace_back(i, &object);
  }
  random.Shuffle(all);
  all.resize(all.size() * share);
  const int classes = dataset.classes.size();
  std::vector<Fault> faults;
  for (const auto& [index, object] : all) {
    const Sample& sample = dataset.samples[index];
    Box box = faults.emplace_back(Fault{index, sample.BoxOf(*object)}).box;
    if (faults.size() % 3 == 0) {
      object->ignore = true;
    } else if (faults.size() % 3 == 1 && classes > 1) {
      object->label = (object->label + 1 + random.Below(classes - 1)) % classes;
    } else {
      const float shift =
          random.Uniform(0.3, 0.5) * (random.Chance(0.5) ? 1 : -1);
      const bool across = random.Chance(0.5);
      const float x = across ? shift * box.Width() : 0;
      const float y = across ? 0 : shift * box.Height();
      box = {box.x_min + x, box.y_min + y, box.x_max + x, box.y_max + y};
      object->written =
          WrittenBox::Of(Intersection(box, WholeImage(*sample.size())));
    }
  }
  for (Sample& sample : dataset.samples) {
    std::erase_if(sample.objects, [](const Object& it) { return it.ignore; });
  }
  return faults;
}

absl::Status Audit(Bench& bench) {
  const char* const source = std::getenv("DSKIT_AUDIT_DATA");
  if (source == nullptr) return CannotRun("name a dataset in DSKIT_AUDIT_DATA");
  ASSIGN_OR_RETURN(Dataset dataset, OpenDataset(source));
  std::vector<Fault> faults = Spoil(dataset, 0.05);
  const size_t count = faults.size();
  const std::vector<std::string> names =
      OutputNames(dataset, Format::kYolo, true);
  ASSIGN_OR_RETURN(const std::string folder, bench.Scratch("audit"));
  RETURN_IF_ERROR(WriteDataset(
      dataset, Format::kYolo, JoinPath(folder, "data"),
      [&](size_t i) { return ReadImageBytes(dataset.samples[i].image); }));
  const TimingOptions once = {.max_runs = 1, .folder = folder};
  RETURN_IF_ERROR(bench.Time({"dstrain", "data"}, once).status());
  ASSIGN_OR_RETURN(
      const Timing audit,
      bench.Time({"dstrain", "audit", "data", "-m",
                  "runs/data/weights/best.safetensors", "--format", "json"},
                 once));
  const nlohmann::json findings =
      nlohmann::json::parse(audit.output)["findings"];
  for (size_t i = 0; i < std::min(count, findings.size()); ++i) {
    const nlohmann::json& seen = findings[i]["box"];
    const auto found = std::ranges::find_if(faults, [&](const Fault& fault) {
      return findings[i]["image"] == names[fault.sample] &&
             Iou(fault.box, {seen[0], seen[1], seen[2], seen[3]}) >= 0.5;
    });
    if (found != faults.end()) faults.erase(found);
  }
  bench.AtLeast(
      fmt::format(
          "audit: of {} faults planted in {}, among as many top findings",
          count, NameOf(source)),
      100.0 * (count - faults.size()) / count, 70, "%");
  return absl::OkStatus();
}

const Case kAudit("train/audit", Audit, Case::kOnlyByName);

}  // namespace
}  // namespace ds
