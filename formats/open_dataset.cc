#include "formats/open_dataset.h"

#include <absl/strings/cord.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/image/probe.h"
#include "formats/labels/label_file.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/labels/layout/opening.h"
#include "formats/records/reader.h"
#include "formats/records/shard_name.h"

namespace ds {
namespace {

using Paths = std::vector<std::string>;

constexpr char kNoDataset[] = "dskit/no-dataset";

Location At(const std::string& path) { return {path.empty() ? "." : path}; }

absl::Status NoDataset(const std::string& root, const Survey& survey) {
  std::vector<std::pair<int64_t, std::string>> kinds;
  kinds.reserve(survey.extensions.size());
  for (const auto& [extension, count] : survey.extensions) {
    kinds.emplace_back(-count, extension.empty() ? "other" : extension);
  }
  std::ranges::sort(kinds);
  kinds.resize(std::min<size_t>(kinds.size(), 5));
  std::string seen = kinds.empty() ? "it has no files" : "its files are";
  for (const auto& [count, extension] : kinds) {
    seen += fmt::format("{} {} {}", extension == kinds[0].second ? "" : ",",
                        WithCommas(-count), extension);
  }
  absl::Status status =
      !survey.foreign.ok()
          ? survey.foreign
          : WithHint(BadInput(At(root), "found no labels here: {}", seen),
                     "name a folder with KITTI, VOC, YOLO or COCO labels, or "
                     "give its parts with --images and --labels");
  status.SetPayload(kNoDataset, absl::Cord());
  return status;
}

// The data.yaml or obj.data that describes the folder; empty if there is none.
absl::StatusOr<std::string> ChooseConfig(const Paths& configs) {
  if (configs.empty()) return "";
  const auto rank = [](const std::string& path) {
    const std::string stem = LowerCase(StemOf(path));
    return std::tuple(std::ranges::count(path, '/'),
                      stem != "data" && stem != "dataset" && stem != "obj");
  };
  const std::string& best = *std::ranges::min_element(configs, {}, rank);
  for (const std::string& other : configs) {
    const bool is_twin = FolderOf(other) == FolderOf(best) &&
                         ExtensionOf(other) != ExtensionOf(best);
    if (other == best || rank(other) != rank(best) || is_twin) continue;
    return WithHint(
        BadInput({best}, "this and {} each describe a dataset", other),
        "name one of the two files");
  }
  return best;
}

// The format that the labels have. A handful of others beside many do not
// count, nor do those within a dataset that `config` describes.
absl::StatusOr<std::optional<Format>> ChooseFormat(const std::string& root,
                                                   const Survey& survey,
                                                   const std::string& config) {
  size_t most = 0;
  for (const auto& [format, paths] : survey.labels) {
    most = std::max(most, paths.size());
  }
  std::map<Format, std::string> found;
  // KITTI rows under a data.yaml are a fault of that dataset; XML or JSON
  // beside one is what it was to be converted from.
  const auto kitti = survey.labels.find(Format::kKitti);
  const bool has_yolo = survey.labels.contains(Format::kYolo) ||
                        survey.labels.empty() ||
                        (kitti != survey.labels.end() &&
                         IsWithin(kitti->second[0], FolderOf(config)));
  if (!config.empty() && has_yolo) found[Format::kYolo] = config;
  for (const auto& [format, paths] : survey.labels) {
    const bool is_covered =
        !config.empty() && has_yolo && IsWithin(paths[0], FolderOf(config));
    const bool is_few = survey.labels.contains(Format::kCoco)
                            ? 10 * paths.size() < survey.images.size()
                            : 10 * paths.size() < most;
    if (is_covered || (is_few && format != Format::kCoco)) continue;
    found.emplace(format, paths[0]);
  }
  if (found.empty()) return std::nullopt;
  if (found.size() == 1) return found.begin()->first;
  std::vector<std::string> places, names;
  for (const auto& [format, path] : found) {
    places.push_back(fmt::format("{} ({})", ToString(format), path));
    names.emplace_back(ToString(format));
  }
  return WithHint(BadInput(At(root), "there are labels in several formats: {}",
                           fmt::join(places, ", ")),
                  fmt::format("name one's own folder, or choose with --from {}",
                              fmt::join(names, "|")));
}

// The files to read as `format`. If none look like it, the user's word stands,
// and the reader says what they are instead.
Paths TakeLabels(Survey& survey, Format format) {
  Paths labels = std::move(survey.labels[format]);
  for (const Format other : {Format::kKitti, Format::kYolo, Format::kVoc}) {
    if (labels.empty()) labels = std::move(survey.labels[other]);
  }
  if (format != Format::kVoc) {
    std::ranges::move(survey.unclear_labels, std::back_inserter(labels));
  }
  return labels;
}

// Of `root`, but with the images and labels from where the options say.
absl::StatusOr<Survey> SurveySource(const std::string& root, Opening& opening) {
  const SourceOptions& options = opening.options;
  ASSIGN_OR_RETURN(Survey survey, SurveyFolder(opening.folders, root));
  if (!options.images.empty()) {
    ASSIGN_OR_RETURN(survey.images,
                     opening.folders.Walk(NormalPath(options.images)));
    std::erase_if(survey.images, std::not_fn(IsImageName));
  }
  if (options.labels.empty()) return survey;
  const std::string path = NormalPath(options.labels);
  if (opening.folders.IsFile(path)) {
    survey.labels = {{Format::kCoco, {path}}};
    return survey;
  }
  ASSIGN_OR_RETURN(Survey own, SurveyFolder(opening.folders, path));
  survey.labels = std::move(own.labels);
  survey.unclear_labels = std::move(own.unclear_labels);
  survey.foreign = own.foreign;
  survey.names_files.insert(survey.names_files.begin(), own.names_files.begin(),
                            own.names_files.end());
  return survey;
}

absl::StatusOr<Dataset> OpenRecords(const Paths& shards, Shards scope,
                                    const SourceOptions& options) {
  ASSIGN_OR_RETURN(Dataset dataset, ReadRecords(shards, scope));
  if (!options.images.empty()) LocateImages(options.images, "", dataset);
  return dataset;
}

// KITTI, VOC or YOLO. `config` may be empty, and so may `survey`.
absl::StatusOr<Dataset> OpenLabelFiles(Format format, const std::string& config,
                                       std::optional<Survey> survey,
                                       Opening& opening) {
  Dataset& dataset = opening.dataset;
  dataset.format = format;
  const std::string& names = opening.options.names;
  if (!names.empty()) ReadNames(NormalPath(names), opening);
  bool is_laid_out = false;
  if (format == Format::kYolo && !config.empty()) {
    static const Survey kNothing;
    ASSIGN_OR_RETURN(is_laid_out,
                     LayOutYolo(config, survey ? *survey : kNothing, opening));
  }
  if (!is_laid_out) {
    if (!survey) {
      ASSIGN_OR_RETURN(survey, SurveySource(dataset.root, opening));
    }
    RETURN_IF_ERROR(
        LayOutFolders(*survey, TakeLabels(*survey, format), opening));
  }
  if (survey && dataset.class_lists.empty()) {
    // Its namesakes in other folders are read too, to be compared.
    for (const std::string& path : survey->names_files) {
      if (NameOf(path) == NameOf(survey->names_files[0]))
        ReadNames(path, opening);
    }
  }
  survey.reset();
  ReadLabelFiles(opening);
  return std::move(dataset);
}

absl::StatusOr<Dataset> OpenCoco(const Paths& files, const Paths& images,
                                 bool has_splits, Opening& opening) {
  opening.dataset.format = Format::kCoco;
  RETURN_IF_ERROR(ReadCocoFiles(files, images, has_splits, opening));
  return std::move(opening.dataset);
}

absl::StatusOr<Dataset> OpenFolder(const std::string& root, Opening& opening) {
  const SourceOptions& options = opening.options;
  opening.dataset.root = root;
  ASSIGN_OR_RETURN(Survey survey, SurveySource(root, opening));
  std::optional<Format> format = options.format;
  std::string config;
  if (!format || format == Format::kYolo) {
    ASSIGN_OR_RETURN(config, ChooseConfig(survey.configs));
  }
  if (!format) {
    ASSIGN_OR_RETURN(format, ChooseFormat(root, survey, config));
  }
  if (!survey.shards.empty() &&
      format.value_or(Format::kRecords) == Format::kRecords) {
    return OpenRecords(survey.shards, Shards::kAll, options);
  }
  const bool has_coco = survey.labels.contains(Format::kCoco);
  if (format == Format::kCoco && has_coco) {
    return OpenCoco(survey.labels[Format::kCoco], survey.images,
                    !opening.folders.IsFile(NormalPath(options.labels)),
                    opening);
  }
  // A folder called "images" is a dataset even while its labels are missing.
  const bool has_data =
      !survey.labels.empty() || !config.empty() ||
      (format && !survey.unclear_labels.empty()) ||
      (survey.foreign.ok() &&
       std::ranges::any_of(survey.images, [&](const std::string& image) {
         return IsImageFolder(PathBelow(FolderOf(image), root));
       }));
  if (!has_data) return NoDataset(root, survey);
  if (format == Format::kCoco || format == Format::kRecords ||
      (has_coco && survey.labels.size() == 1 && config.empty())) {
    const Format actual =
        survey.labels.empty() ? Format::kYolo : survey.labels.begin()->first;
    return WithHint(
        BadInput(At(root), "the labels here are {}, not {}", ToString(actual),
                 ToString(*format)),
        fmt::format("read them with --from {0}, or with dsprep {0}2rec",
                    ToString(actual)));
  }
  return OpenLabelFiles(format.value_or(Format::kYolo), config,
                        std::move(survey), opening);
}

absl::StatusOr<Dataset> OpenFile(const std::string& path, Opening& opening) {
  const auto is = [&](std::string_view extension) {
    return HasExtension(path, extension);
  };
  opening.dataset.root = FolderOf(path);
  RETURN_IF_ERROR(opening.folders.view().Read(path, 0).status());
  const std::string head = ReadHead(opening.folders.view(), path);
  if (is(".yaml") || is(".yml") || is(".data")) {
    return OpenLabelFiles(opening.options.format.value_or(Format::kYolo), path,
                          std::nullopt, opening);
  }
  RETURN_IF_ERROR(RecogniseForeign(path, head));
  if (is(".json") || opening.options.format == Format::kCoco) {
    return OpenCoco({path}, {}, false, opening);
  }
  // A spec that cannot be read ends up here too.
  if (is(".txt")) RETURN_IF_ERROR(CheckIsText(path, head));
  return WithHint(
      BadInput({path}, "{}",
               Trim(head).empty() ? "the file is empty"
                                  : "this one file is not a dataset"),
      "name the dataset's folder, its data.yaml or obj.data, a "
      "COCO JSON file, or records");
}

absl::StatusOr<Dataset> Open(const std::string& source, Opening& opening) {
  const std::string path = NormalPath(source);
  const bool is_folder = opening.folders.IsFolder(path);
  const auto format = opening.options.format.value_or(Format::kRecords);
  if (!is_folder && format == Format::kRecords) {
    const Paths shards = ListShards(source);
    if (!shards.empty()) {
      // One shard, or "rec/val", is a choice; a TAO prefix is a conversion.
      const bool is_all =
          !IsFile(source) && ShardName::Parse(NameOf(shards[0])).is_tao;
      return OpenRecords(shards, is_all ? Shards::kAll : Shards::kChosen,
                         opening.options);
    }
  }
  if (is_folder) return OpenFolder(path, opening);
  if (IsFolder(source)) return opening.folders.List(path).status();
  return OpenFile(path, opening);
}

absl::StatusOr<Dataset> Finish(absl::StatusOr<Dataset> dataset,
                               const SourceOptions& options) {
  if (dataset.ok() && std::ssize(dataset->classes) > kMaxClasses) {
    return WithHint(BadInput(At(dataset->root), "more than {} classes",
                             WithCommas(kMaxClasses)),
                    "check that the labels give classes, not track ids");
  }
  if (!dataset.ok() || options.probe == Probe::kNone) return dataset;
  ProbeImages(*dataset, [&](const Sample& sample) {
    return (options.probe == Probe::kAll || !sample.declared_size) &&
           (!options.wanted || options.wanted(sample));
  });
  return dataset;
}

}  // namespace

absl::StatusOr<Dataset> OpenDataset(const std::string& source,
                                    const SourceOptions& options) {
  Opening opening(options);
  return Finish(Open(source, opening), options);
}

absl::StatusOr<Dataset> OpenKittiFolders(const std::string& images,
                                         const std::string& labels,
                                         const SourceOptions& options) {
  Opening opening(options);
  Dataset& dataset = opening.dataset;
  const std::string image_root = NormalPath(images);
  const std::string label_root = NormalPath(labels);
  dataset.format = Format::kKitti;
  dataset.root = label_root;
  ASSIGN_OR_RETURN(Paths image_files, opening.folders.Walk(image_root));
  ASSIGN_OR_RETURN(Paths label_files, opening.folders.Walk(label_root));
  for (std::string& path : image_files) {
    if (!IsImageName(path)) continue;
    dataset.samples.push_back({.name = std::string(PathBelow(path, image_root)),
                               .image = {std::move(path)}});
  }
  std::erase_if(label_files, [](const std::string& path) {
    return !HasExtension(path, ".txt");
  });
  RETURN_IF_ERROR(opening.Pair(std::move(label_files), image_root, label_root));
  if (dataset.samples.empty()) opening.AdoptStrayLabels();
  opening.NameSamples();
  ReadLabelFiles(opening);
  return Finish(std::move(dataset), options);
}

absl::StatusOr<Dataset> OpenCocoFile(const std::string& annotations,
                                     const std::string& images,
                                     const SourceOptions& options) {
  SourceOptions for_file = options;
  for_file.format = Format::kCoco;
  for_file.images = images;
  return OpenDataset(annotations, for_file);
}

bool IsNoDataset(const absl::Status& status) {
  return status.GetPayload(kNoDataset).has_value();
}

bool IsImageName(std::string_view path) {
  return CodecOfExtension(ExtensionOf(path)).has_value();
}

}  // namespace ds
