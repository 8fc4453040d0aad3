#include "prep/sources.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/console.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/image/probe.h"
#include "formats/labels/layout/folder_names.h"
#include "prep/classes.h"
#include "validate/lint_specs.h"
#include "validate/linter.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

bool IsMisread(const absl::StatusOr<Dataset>& dataset) {
  return !dataset.ok() ||
         std::ranges::contains(dataset->problems,
                               std::string_view("label-wrong-format"),
                               &Problem::rule);
}

// As OpenDataset, but it knows the slips that people make with dsprep.
absl::StatusOr<Dataset> OpenSource(const std::string& path,
                                   SourceOptions options) {
  absl::StatusOr<Dataset> dataset = OpenDataset(path, options);
  if (!IsMisread(dataset)) return dataset;
  if (IsFile(path) && IsSpecFile(path)) {
    return WithHint(BadInput({path}, "this is a spec, not a dataset"),
                    "name the dataset's folder. A conversion spec is for "
                    "`dsprep dataset_convert -d SPEC -o PREFIX`, and any other "
                    "for dstrain");
  }
  if (absl::IsNotFound(dataset.status()) && HintOf(dataset.status()).empty()) {
    return WithHint(dataset.status(), "correct the path");
  }
  const std::optional<Format> asked = std::exchange(options.format, {});
  if (!asked) return dataset;
  const absl::StatusOr<Dataset> found = OpenDataset(path, options);
  if (IsMisread(found) || found->format == *asked) return dataset;
  return WithHint(
      BadInput({path}, "this dataset is {}, not {}", ToString(found->format),
               ToString(*asked)),
      found->format == Format::kRecords
          ? "read it with `dsprep convert`, and without --from"
          : fmt::format("read it with `dsprep {0}2rec`, or with --from {0}",
                        ToString(found->format)));
}

// TAO's shards have folds and no splits. Its samples validate on fold 0.
void SplitByFold(Dataset& dataset) {
  const auto fold = [](const Sample& sample) {
    return sample.record ? sample.record->fold : RecordPlace::kNoFold;
  };
  if (dataset.samples.empty() || !dataset.samples[0].split.empty()) return;
  const auto [first, last] =
      std::ranges::minmax_element(dataset.samples, {}, fold);
  if (fold(*first) != 0 || fold(*last) == 0) return;
  Notice("{}: taking fold 0 as val and the rest as train", dataset.root);
  for (Sample& sample : dataset.samples) {
    sample.split = fold(sample) == 0 ? kValSplit : kTrainSplit;
  }
}

// Of several sources, "valid/" or "instances_val2017.json" is that split, just
// as it is when the folder around them is named.
void SplitByName(const std::string& path, Dataset& dataset) {
  if (dataset.samples.empty() || !dataset.samples[0].split.empty()) return;
  const std::string whole = AbsolutePath(path);
  std::string_view split =
      IsFolder(path) ? SplitOf(NameOf(whole)) : SplitInStem(StemOf(whole));
  // As in "valid/_annotations.coco.json" and "valid/labels".
  if (split.empty() &&
      (!IsFolder(path) || MeaningOf(NameOf(whole)).is_customary)) {
    split = SplitOf(NameOf(FolderOf(whole)));
  }
  if (split.empty()) return;
  Notice("{}: taking it as {}, by its name", path, split);
  for (Sample& sample : dataset.samples) sample.split = split;
}

bool ShareAName(const std::vector<Dataset>& parts) {
  StringMap<const Dataset*> owners;
  for (const Dataset& part : parts) {
    for (const Sample& sample : part.samples) {
      const auto entry = owners.emplace(WithoutExtension(sample.name), &part);
      if (entry.first->second != &part) return true;
    }
  }
  return false;
}

// Two batches often both start at 0001.jpg: each then gets a folder.
void KeepNamesApart(std::vector<Dataset>& parts) {
  if (parts.size() < 2 || !ShareAName(parts)) return;
  StringSet taken;
  for (Dataset& part : parts) {
    std::string folder(NameOf(RealPath(part.root)));
    while (!taken.insert(folder).second) folder += '_';
    for (Sample& sample : part.samples) {
      sample.name = fmt::format("{}/{}", folder, sample.name);
    }
  }
}

Dataset Merge(std::vector<Dataset> parts) {
  Dataset merged = std::move(parts.front());
  merged.problems.clear();
  for (size_t i = 1; i < parts.size(); ++i) Append(std::move(parts[i]), merged);
  const auto has_split = [](const Sample& s) { return !s.split.empty(); };
  if (std::ranges::any_of(merged.samples, has_split)) {
    for (Sample& sample : merged.samples) {
      if (!has_split(sample)) sample.split = kTrainSplit;
    }
  }
  return merged;
}

// Of the images that are there, where a command can do without them: a stale
// declared size would misplace every relative box.
void ReadSizes(Dataset& dataset) {
  const size_t known = dataset.problems.size();
  ProbeImages(dataset);
  dataset.problems.resize(known);
}

// One source's training image can be another's validation image.
absl::Status AdmitSplits(const RunContext& context, GateOptions gate,
                         Input& input) {
  ASSIGN_OR_RETURN(Settings settings, FindSettings(input.dataset.root));
  for (const RuleGroup& group : RuleGroups()) {
    if (group.name != "splits") gate.mended_by_command.emplace_back(group.name);
  }
  Linter linter(std::move(settings), context);
  Evidence& evidence = linter.CheckDataset(std::move(input.dataset));
  ASSIGN_OR_RETURN(Account account, Admit(linter, gate));
  account.images_read = account.boxes_read = 0;  // They are counted already.
  input.account += account;
  input.dataset = std::move(evidence.dataset);
  return absl::OkStatus();
}

// Where the samples lie, without links: the folders of files that are one
// sample's own, and the files that hold many. Those may lie anywhere, such as
// in a home folder.
std::set<std::string> PlacesOf(const Dataset& dataset) {
  const std::set<std::string_view> shared(dataset.index_files.begin(),
                                          dataset.index_files.end());
  std::set<std::string_view> named = shared;
  for (const Sample& sample : dataset.samples) {
    for (const std::string* path : {&sample.image.path, &sample.label_path}) {
      if (path->empty() || shared.contains(*path)) continue;
      const bool is_shard = sample.record && *path == sample.label_path;
      named.insert(is_shard ? *path : FolderOf(*path));
    }
  }
  std::set<std::string> places;
  for (const std::string_view path : named) {
    places.insert(RealPath(std::string(path.empty() ? "." : path)));
  }
  return places;
}

}  // namespace

std::vector<std::string> Sources::AllPaths() const {
  std::vector<std::string> all = paths;
  all.insert(all.end(), {options.images, options.labels});
  return all;
}

absl::StatusOr<std::vector<Dataset>> OpenEach(const Sources& sources,
                                              Probe probe, Account& account) {
  SourceOptions options = sources.options;
  options.probe = probe;
  std::vector<Dataset> parts;
  StringSet seen;
  for (const std::string& path : sources.paths) {
    if (!seen.insert(RealPath(path)).second) {
      return WithHint(CannotRun("the source {} is named twice", path),
                      "name it once");
    }
    ASSIGN_OR_RETURN(parts.emplace_back(), OpenSource(path, options));
    SplitByFold(parts.back());
    if (sources.paths.size() > 1) SplitByName(path, parts.back());
  }
  KeepNamesApart(parts);
  ASSIGN_OR_RETURN(const int64_t dropped, MapClasses(sources.class_map, parts));
  account.boxes_read += dropped;
  if (dropped > 0) account.boxes_left_out["--map"] += dropped;
  return parts;
}

absl::StatusOr<Input> AdmitAll(std::vector<Dataset> parts,
                               const RunContext& context,
                               const GateOptions& gate) {
  const bool several = parts.size() > 1;
  GateOptions alone = gate;
  if (several) alone.mended_by_command.emplace_back("splits");
  Input input;
  absl::Status status;
  for (Dataset& part : parts) {
    if (!context.needs_images) ReadSizes(part);
    for (const Problem& problem : part.problems) {
      if (problem.understood)
        input.examples.emplace(problem.rule, problem.status);
    }
    const absl::StatusOr<Account> account = Admit(part, context, alone);
    status.Update(account.status());
    if (account.ok()) input.account += *account;
  }
  RETURN_IF_ERROR(status);
  input.dataset = Merge(std::move(parts));
  if (several) RETURN_IF_ERROR(AdmitSplits(context, gate, input));
  return input;
}

absl::StatusOr<Dataset> OpenUnjudged(const Sources& sources, Probe probe) {
  constexpr int kShown = 3;
  Account unused;
  ASSIGN_OR_RETURN(std::vector<Dataset> parts,
                   OpenEach(sources, probe, unused));
  int64_t count = 0;
  for (const Dataset& part : parts) {
    for (const Problem& problem : part.problems) {
      if (problem.understood || ++count > kShown) continue;
      PrintNotice(Describe(problem.status));
    }
  }
  if (count > 0) {
    Notice("{} met on the way, so something may be missing: dslint says more",
           Counted(count, "fault was", "faults were"));
  }
  return Merge(std::move(parts));
}

absl::Status CheckApart(const std::string& output,
                        std::span<const std::string> paths,
                        const Dataset& dataset) {
  std::set<std::string> places = PlacesOf(dataset);
  for (const std::string& path : paths) {
    if (!path.empty()) places.insert(RealPath(path));
  }
  const std::string real = RealPath(output);
  for (const std::string& place : places) {
    const bool inside = IsWithin(real, place);
    if (!inside && !IsWithin(place, real)) continue;
    return WithHint(
        CannotRun("will not write to {}, which {} the source {}", output,
                  real == place ? "is" : (inside ? "lies in" : "holds"), place),
        "choose an output outside the source with -o");
  }
  return absl::OkStatus();
}

}  // namespace ds
