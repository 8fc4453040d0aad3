#include "validate/specs/experiment_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/open_dataset.h"
#include "formats/records/reader.h"
#include "formats/records/shard_name.h"
#include "validate/merge.h"

namespace ds {
namespace {

using Kind = NamedPaths::Kind;
using MaybeDataset = absl::StatusOr<std::optional<Dataset>>;

enum class Role { kTraining, kValidation };

// Of one of our shards; empty for any other file.
std::string SplitOf(const std::string& path) {
  const ShardName name = ShardName::Parse(NameOf(path));
  return name.is_tao ? "" : name.prefix;
}

// A broad pattern takes only the shards that suit the source's role.
void ChooseShards(Role role, bool has_validation_sources,
                  std::vector<std::string>& shards) {
  const bool has_val = std::ranges::contains(shards, kValSplit, SplitOf);
  std::erase_if(shards, [&](const std::string& shard) {
    const std::string split = SplitOf(shard);
    if (role == Role::kValidation) {
      return has_val && (split == kTrainSplit || split == kTestSplit);
    }
    return split == kTestSplit ||
           (split == kValSplit && has_validation_sources);
  });
}

// TAO's converter leaves PREFIX_warning.json where PREFIX* matches it.
void OfferNarrowerPattern(const Field& pattern, SpecEvidence& spec,
                          Dataset& dataset) {
  const bool has_folds =
      std::ranges::any_of(dataset.samples, [](const Sample& sample) {
        return sample.record->fold != RecordPlace::kNoFold;
      });
  if (!has_folds || !pattern.Text().ends_with('*')) return;
  for (Problem& problem : dataset.problems) {
    if (problem.rule != "records-foreign-file") continue;
    problem.mend = spec.spec.Edit(pattern, pattern.Text() + "-fold-*");
    problem.mend_is_safe = true;
    return;
  }
}

// TAO puts image_directory_path in front of an absolute name as well. Returns
// the folder that the names, which it may change, are relative to.
std::optional<std::string> RootOfAbsoluteNames(const Field& source,
                                               SpecEvidence& spec,
                                               NamedPaths& paths,
                                               Dataset& dataset) {
  const Field root = source["image_directory_path"];
  const std::string folder(FolderOf(dataset.samples.front().name));
  const std::optional<std::string> own = paths.paths().FindFolder(folder);
  std::optional<std::string> found =
      own ? own : paths.Find(Kind::kFolder, root);
  if (!found) return std::nullopt;
  if (NormalPath(root.Text()) != "/") {
    Problem& problem =
        spec.AddProblem("path-doubled", root,
                        fmt::format("the records name their images by absolute "
                                    "paths, so TAO looks for {}/{}",
                                    root.Text(), dataset.samples.front().name),
                        own ? "write \"/\" here, or convert again with a "
                              "relative image_dir_name"
                            : "convert again with a relative image_dir_name");
    problem.understood = true;
    if (own) problem.mend = spec.spec.Set(source, root.name(), "/");
  }
  if (own)
    spec.resolved[root.node()] =
        *own == NormalPath(folder) ? "/" : AbsolutePath(*own);
  for (Sample& sample : dataset.samples) {
    sample.name = std::string(PathBelow(sample.name, folder));
  }
  return found;
}

std::optional<std::string> RootOfRelativeNames(const Field& source,
                                               SpecEvidence& spec,
                                               NamedPaths& paths,
                                               const Dataset& dataset) {
  const Field root = source["image_directory_path"];
  const std::string& name = dataset.samples.front().name;
  const std::string_view below = FolderOf(name);
  const std::optional<std::string> shorter =
      paths.paths().FindFolder(JoinPath(root.Text(), below))
          ? std::nullopt
          : paths.WithoutOverlap(root.Text(), below);
  if (!shorter) return paths.Find(Kind::kFolder, root);
  spec.AddMended(
      "path-doubled", root,
      fmt::format("the records' names start with {}/ too, so TAO looks for {}",
                  below, JoinPath(root.Text(), name)),
      *shorter);
  std::optional<std::string> found = paths.paths().FindFolder(*shorter);
  spec.resolved[root.node()] = AbsolutePath(*found);
  return found;
}

// For TAO's records, which only name their images.
void FindImages(const Field& source, SpecEvidence& spec, NamedPaths& paths,
                Dataset& dataset) {
  const size_t path_problems = spec.problems.size();
  const std::optional<std::string> root =
      dataset.samples.front().name.starts_with('/')
          ? RootOfAbsoluteNames(source, spec, paths, dataset)
          : RootOfRelativeNames(source, spec, paths, dataset);
  if (!root) return;
  const size_t record_problems = dataset.problems.size();
  LocateImages(*root, spec.experiment->data.image_extension, dataset);
  if (spec.problems.size() > path_problems) {
    spec.problems.back().mend_is_safe =
        dataset.problems.size() == record_problems;
  }
  for (const Sample& sample : dataset.samples) {
    if (sample.image.path.empty() ||
        sample.image.length != ImageSource::kWholeFile)
      continue;
    ++spec.extensions[WithoutDot(ExtensionOf(sample.image.path))];
  }
}

MaybeDataset OpenRecords(const Field& source, Role role, SpecEvidence& spec,
                         NamedPaths& paths) {
  const Field pattern = source["tfrecords_path"];
  std::vector<std::string> shards = paths.FindShards(pattern);
  if (shards.empty()) {
    // It may be as absent as the records, which one finding can then say.
    const Field images = source["image_directory_path"];
    if (images.IsSet()) paths.Find(Kind::kFolder, images);
    return std::nullopt;
  }
  ChooseShards(role, !spec.at->validation_sources.empty(), shards);
  if (role == Role::kTraining &&
      std::ranges::count(shards, kValSplit, SplitOf) == std::ssize(shards)) {
    spec.AddProblem(
        "dataset-empty", pattern,
        fmt::format(
            "{} matches only val and test shards, which are never trained on",
            pattern.Text()),
        "name the train shards");
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(Dataset dataset, ReadRecords(shards));
  OfferNarrowerPattern(pattern, spec, dataset);
  if (std::ranges::any_of(dataset.samples, [](const Sample& sample) {
        return sample.image.path.empty();
      })) {
    FindImages(source, spec, paths, dataset);
  }
  return dataset;
}

MaybeDataset OpenAnyDataset(const Field& source, const SpecEvidence& spec,
                            NamedPaths& paths) {
  bool complete = true;
  const auto find = [&](const char* name) -> std::string {
    const Field field = source[name];
    if (!field.IsSet()) return "";
    const Kind kind =
        paths.paths().FindFile(field.Text()) ? Kind::kFile : Kind::kFolder;
    const std::optional<std::string> found = paths.Find(kind, field);
    complete &= found.has_value();
    return found.value_or("");
  };
  const std::string path = find("dataset_path");
  SourceOptions options = {.format = ParseFormat(source["format"].Text()),
                           .images = find("image_directory_path"),
                           .labels = find("labels_path"),
                           .names = find("names_path"),
                           .files = spec.files};
  if (const std::string origin = source["voc_origin"].Text(); !origin.empty())
    options.voc_origin = origin == "0" ? 0 : 1;
  if (!complete) return std::nullopt;
  if (spec.opened) return std::move(*spec.opened);
  return OpenDataset(path, options);
}

// A source's own validation and test images are never trained on. One that is
// for validation gives only the first of those, if it has any.
void SettleSplits(Role role, bool has_validation_sources, Dataset& dataset) {
  const bool has_val =
      std::ranges::contains(dataset.samples, kValSplit, &Sample::split);
  for (Sample& sample : dataset.samples) {
    if (role == Role::kValidation) {
      sample.split =
          !has_val || sample.split == kValSplit ? kValSplit : kTestSplit;
    } else if (sample.split == kValSplit) {
      if (has_validation_sources) sample.split = kTestSplit;
    } else if (sample.split != kTestSplit) {
      sample.split = kTrainSplit;
    }
  }
}

MaybeDataset OpenSource(const Field& source, Role role, SpecEvidence& spec,
                        NamedPaths& paths) {
  if (source.Knows("dataset_path") && source["dataset_path"].IsSet())
    return OpenAnyDataset(source, spec, paths);
  if (source["tfrecords_path"].IsSet())
    return OpenRecords(source, role, spec, paths);
  if (!source.Knows("label_directory_path") ||
      !source["label_directory_path"].IsSet() ||
      !source["image_directory_path"].IsSet()) {
    return std::nullopt;
  }
  const auto images = paths.Find(Kind::kFolder, source["image_directory_path"]);
  const auto labels = paths.Find(Kind::kFolder, source["label_directory_path"]);
  if (!images || !labels) return std::nullopt;
  absl::StatusOr<Dataset> dataset =
      OpenKittiFolders(*images, *labels, {.files = spec.files});
  if (!dataset.ok()) {
    spec.AddProblem("dataset-empty", source, MessageOf(dataset.status()),
                    HintOf(dataset.status()));
    return std::nullopt;
  }
  // A training source with an empty label folder may be meant as background.
  const bool needs_labels =
      role == Role::kValidation || !dataset->stray_labels.empty();
  if (needs_labels && !dataset->samples.empty() &&
      std::ranges::all_of(dataset->samples, [](const Sample& sample) {
        return sample.label_path.empty();
      })) {
    spec.AddProblem(
        "labels-not-found", source["label_directory_path"],
        fmt::format("{} has no label file for the {} in {}", *labels,
                    Counted(dataset->samples.size(), "image"), *images),
        "name the folder with these images' labels");
    return std::nullopt;
  }
  return *std::move(dataset);
}

// With no fold named, it is TAO's default, 0, if there is another to train on.
void ValidateOnFold(SpecEvidence& spec, Dataset& dataset) {
  std::map<int, int64_t> sizes;
  for (const Sample& sample : dataset.samples) {
    if (sample.record) ++sizes[sample.record->fold];
  }
  sizes.erase(RecordPlace::kNoFold);
  const std::optional<int> named = spec.experiment->data.validation_fold;
  const int fold = named.value_or(0);
  const int64_t size = sizes.contains(fold) ? sizes.at(fold) : 0;
  const int64_t rest = std::ssize(dataset.samples) - size;
  if (size > 0 && rest > 0) {
    for (Sample& sample : dataset.samples) {
      if (sample.record && sample.record->fold == fold)
        sample.split = kValSplit;
    }
  }
  if (!named || (size > 0 && rest >= size)) return;

  const Field field = spec.at->data["validation_fold"];
  const auto complain = [&](const std::string& cause) -> Problem& {
    return spec.AddProblem("validation-fold-wrong", field, cause);
  };
  if (sizes.empty()) {
    if (std::ranges::contains(dataset.samples, kValSplit, &Sample::split))
      return;
    complain("the data has no folds").understood = true;
  } else if (rest == 0) {
    complain(fmt::format("fold {} is all of the data", fold)).understood = true;
  } else if (size == 0) {
    complain(fmt::format("the pattern matches no shard of fold {}", fold))
        .mend = sizes.contains(0) ? spec.spec.Edit(field, "0")
                                  : std::vector<TextEdit>();
  } else if (size > 2 * rest) {
    complain(fmt::format("fold {} has {}, which leaves {} to train on", fold,
                         Counted(size, "image"), WithCommas(rest)))
        .mend = spec.spec.Edit(field, fold == 0 ? "1" : "0");
  }
}

void MarkOccluded(Dataset& dataset) {
  for (Sample& sample : dataset.samples) {
    for (Object& object : sample.objects)
      object.difficult |= object.occlusion > 0;
  }
}

}  // namespace

MaybeDataset OpenExperimentData(SpecEvidence& spec, SpecScope scope,
                                NamedPaths& paths) {
  const Landmarks& at = *spec.at;
  Dataset whole = {.classes = spec.experiment->classes};
  bool complete = !at.training_sources.empty();
  for (const Role role : {Role::kTraining, Role::kValidation}) {
    const bool training = role == Role::kTraining;
    if (training && scope == SpecScope::kValidation &&
        !at.validation_sources.empty()) {
      continue;
    }
    for (const Field& source :
         training ? at.training_sources : at.validation_sources) {
      ASSIGN_OR_RETURN(std::optional<Dataset> part,
                       OpenSource(source, role, spec, paths));
      complete &= part.has_value();
      if (!part) continue;
      spec.source_formats.insert(part->format);
      MapClasses(*spec.experiment, *part, spec.source_classes);
      const int index = training ? &source - at.training_sources.data() : 0;
      for (const Sample& sample : part->samples) {
        if (index > 0) spec.source_of[sample.label_path] = index;
      }
      SettleSplits(role, !at.validation_sources.empty(), *part);
      AppendDataset(*std::move(part), whole);
    }
  }
  if (!complete) return std::nullopt;
  if (at.validation_sources.empty()) ValidateOnFold(spec, whole);
  if (spec.experiment->data.occluded_is_difficult) MarkOccluded(whole);
  return whole;
}

}  // namespace ds
