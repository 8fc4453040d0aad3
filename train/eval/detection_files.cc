#include "train/eval/detection_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/console.h"
#include "base/folders.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/label_file.h"
#include "formats/labels/layout/survey.h"
#include "formats/labels/rows.h"
#include "train/eval/selection.h"

namespace ds {
namespace {

// By their paths below the folder, without the extension.
using Files = std::map<std::string, std::string, std::less<>>;

absl::StatusOr<Files> ListFiles(std::string folder) {
  Folders folders;
  if (folders.IsFolder(JoinPath(folder, "labels")))
    folder = JoinPath(folder, "labels");
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, folders.Walk(folder));
  Files files;
  for (const std::string& path : paths) {
    if (LowerCase(ExtensionOf(path)) != ".txt" || IsNamesFile(path)) continue;
    files.emplace(WithoutExtension(PathBelow(path, folder)), path);
  }
  return files;
}

// For each sample its file, or an empty path.
absl::StatusOr<std::vector<std::string>> PairFiles(const std::string& folder,
                                                   const Dataset& dataset) {
  ASSIGN_OR_RETURN(const Files files, ListFiles(NormalPath(folder)));
  std::vector<std::string> paths;
  std::map<std::string_view, const Sample*> owners;
  for (const Sample& sample : dataset.samples) {
    auto file = files.find(WithoutExtension(sample.name));
    if (file == files.end()) file = files.find(StemOf(sample.name));
    paths.push_back(file == files.end() ? "" : file->second);
    if (file == files.end()) continue;
    const Sample* const owner =
        owners.emplace(file->second, &sample).first->second;
    if (owner == &sample) continue;
    return WithHint(BadInput({file->second}, "this may be about {} or {}",
                             owner->image.path, sample.image.path),
                    "score one split at a time, or rename one of the images");
  }
  if (owners.empty()) {
    return WithHint(
        BadInput({folder}, "none of the {} has a file here, such as {}.txt",
                 Counted(std::ssize(paths), "image"),
                 paths.empty() ? "STEM" : StemOf(dataset.samples[0].name)),
        "name the folder of the detections, and their images' --split");
  }
  Notice("Of {}, {} have a file of detections.",
         Counted(std::ssize(paths), "image"), owners.size());
  if (const int64_t strays = std::ssize(files) - std::ssize(owners))
    Notice("Left out {} of other images.", Counted(strays, "file"));
  return paths;
}

struct FileContent {
  Detections detections;
  bool has_ids = false;
  std::map<std::string, int64_t> unknown;  // Boxes, by the name of their class.
};

absl::StatusOr<FileContent> ReadRows(const std::string& path,
                                     const Sample& sample,
                                     const std::vector<std::string>& classes) {
  TextFile file(Disk(), path, kMaxLabelFileBytes);
  FileContent content = {.has_ids = KindOfRows(file.text()) == RowKind::kYolo};
  const Labels labels = content.has_ids ? ParseYolo(file, {.classes = classes})
                                        : ParseKitti(file);
  std::vector<Problem> problems;
  file.MoveProblemsTo(problems);
  for (const Problem& problem : problems) {
    if (!problem.understood) return problem.status;
  }
  std::vector<std::pair<std::string, std::optional<int>>> named(
      labels.classes.size());
  for (const auto& [name, label] : labels.classes)
    named[label] = {name, FindClass(classes, name)};

  for (const Object& object : labels.objects) {
    const Location at = {path, static_cast<int>(object.source.line)};
    if (object.ignore) continue;
    if (!object.score) {
      return WithHint(
          BadInput(at, "the row does not end in a score"),
          content.has_ids
              ? "write: class x_center y_center width height score, "
                "from 0 to 1; Ultralytics does with save_conf=True"
              : "write the score as a 16th field");
    }
    if (content.has_ids &&
        (object.label < 0 || object.label >= std::ssize(classes))) {
      return WithHint(BadInput(at, "there is no class {}: the dataset has {}",
                               object.label, classes.size()),
                      "list the detector's classes with --names");
    }
    if (content.has_ids && std::ranges::max(object.written.values) > 2) {
      return WithHint(BadInput(at, "the box seems to be in pixels"),
                      "divide by the image's width and height");
    }
    const std::optional<int> label =
        content.has_ids ? object.label : named[object.label].second;
    if (label) {
      content.detections.push_back(
          {sample.BoxOf(object), *object.score, *label});
    } else {
      ++content.unknown[named[object.label].first];
    }
  }
  return content;
}

}  // namespace

absl::StatusOr<std::vector<Detections>> ReadDetections(
    const std::string& folder, const Dataset& dataset) {
  ASSIGN_OR_RETURN(const std::vector<std::string> paths,
                   PairFiles(folder, dataset));
  std::vector<FileContent> contents(paths.size());
  RETURN_IF_ERROR(TryParallelFor(paths.size(), [&](size_t i) -> absl::Status {
    if (paths[i].empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(contents[i],
                     ReadRows(paths[i], dataset.samples[i], dataset.classes));
    return absl::OkStatus();
  }));
  if (std::ranges::any_of(contents, &FileContent::has_ids)) {
    Notice("Taking the class ids from 0 on for {}.",
           fmt::join(dataset.classes, ", "));
  }
  std::vector<Detections> detections;
  std::map<std::string, int64_t> unknown;
  for (FileContent& content : contents) {
    detections.push_back(std::move(content.detections));
    for (const auto& [name, count] : content.unknown) unknown[name] += count;
  }
  for (const auto& [name, count] : unknown) {
    Notice("Left out {} of {}, a class that the dataset lacks.",
           Counted(count, "detection"), name);
  }
  return detections;
}

}  // namespace ds
