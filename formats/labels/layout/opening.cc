#include "formats/labels/layout/opening.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/labels/layout/pairing.h"
#include "formats/labels/yolo_config.h"

namespace ds {
namespace {

// Up from `folder` to the nearest "images" or "train" below `root`, if any.
std::string_view ImageFolderAround(std::string_view folder,
                                   std::string_view root) {
  for (std::string_view up = folder; up.size() > root.size() && up != "/";
       up = FolderOf(up)) {
    if (MeaningOf(NameOf(up)).is_customary) return up;
  }
  return folder;
}

}  // namespace

int Opening::AddIndexFile(const std::string& path) {
  std::vector<std::string>& files = dataset.index_files;
  const size_t index = std::ranges::find(files, path) - files.begin();
  if (index == files.size()) files.push_back(path);
  return index;
}

void Opening::AddSplit(std::string_view split, std::string_view spelling) {
  for (const auto& known : dataset.split_names) {
    if (known.first == split) return;
  }
  dataset.split_names.emplace_back(split, spelling);
}

absl::Status Opening::Pair(std::vector<std::string> labels,
                           std::string_view image_root,
                           std::string_view label_root) {
  ASSIGN_OR_RETURN(
      std::vector<std::string> left,
      PairLabels(dataset.samples, std::move(labels), image_root, label_root));
  ParallelFor(left.size(), [&](size_t i) {
    if (!IsLoneLabel(folders.view(), left[i])) left[i].clear();
  });
  std::erase(left, "");
  dataset.stray_labels = std::move(left);
  return absl::OkStatus();
}

void Opening::AdoptStrayLabels() {
  dataset.samples.reserve(dataset.samples.size() + dataset.stray_labels.size());
  for (std::string& label : dataset.stray_labels) {
    dataset.samples.push_back({.label_path = std::move(label)});
  }
  dataset.stray_labels.clear();
}

void Opening::NameSamples() {
  std::map<std::string_view, std::string_view> tops;
  for (const Sample& sample : dataset.samples) {
    const std::string_view folder = FolderOf(PathOf(sample));
    if (!sample.name.empty()) continue;
    std::string_view& top = tops.emplace(sample.split, folder).first->second;
    while (!top.empty() && top != "/" && !IsWithin(folder, top)) {
      top = FolderOf(top);
    }
  }
  for (auto& [split, top] : tops) top = ImageFolderAround(top, dataset.root);
  for (Sample& sample : dataset.samples) {
    if (!sample.name.empty()) continue;
    const std::string_view name = PathBelow(PathOf(sample), tops[sample.split]);
    sample.name = sample.image.path.empty() ? WithoutExtension(name) : name;
  }
}

void Opening::SetAsideUnlabelledTest() {
  bool has_others = false;
  for (const Sample& sample : dataset.samples) {
    if (sample.split == kTestSplit && !sample.label_path.empty()) return;
    has_others |= sample.split != kTestSplit;
  }
  if (!has_others) return;
  Unlist([](const Sample& sample) { return sample.split == kTestSplit; });
  std::erase_if(dataset.split_names,
                [](const auto& names) { return names.first == kTestSplit; });
}

void Opening::LeaveOut(const Sample& sample) {
  if (PathOf(sample).empty()) return;
  (sample.label_path.empty() ? dataset.unlisted_images
                             : dataset.unlisted_labelled_images)
      .push_back(PathOf(sample));
}

void Opening::Unlist(const std::function<bool(const Sample&)>& is_unlisted) {
  std::erase_if(dataset.samples, [&](const Sample& sample) {
    if (!is_unlisted(sample)) return false;
    LeaveOut(sample);
    return true;
  });
}

std::vector<std::string_view> EntriesOf(TextFile& list) {
  std::vector<std::string_view> entries;
  for (std::string_view rest = list.text(); !rest.empty();) {
    const std::string_view entry = EntryOf(TakeLine(rest));
    if (entry.find_first_not_of(",;") == entry.npos ||
        entry.starts_with("# ")) {
      continue;
    }
    if (entries.size() == kMaxListEntries) {
      list.Report(entry, {"label-parse-error",
                          fmt::format("more than {} entries",
                                      WithCommas(kMaxListEntries)),
                          "divide the list"});
      return {};
    }
    entries.push_back(entry);
  }
  return entries;
}

void ReportDeadEntry(TextFile& list, std::string_view entry) {
  list.Report(entry, {.rule = "image-missing",
                      .message = Quoted(entry) + " has no image and no label",
                      .understood = true})
      .mend.push_back(RemoveLine(list.path(), list.text(), list.SpanOf(entry)));
}

void ReadNames(const std::string& path, Opening& opening) {
  Dataset& dataset = opening.dataset;
  if (std::ranges::contains(dataset.index_files, path)) return;
  opening.AddIndexFile(path);
  TextFile file(opening.folders.view(), path, kMaxConfigBytes);
  ClassList list = HasExtension(path, ".yaml") || HasExtension(path, ".yml")
                       ? ParseDataYaml(file).names
                       : ParseNames(file, dataset.format == Format::kYolo);
  if (list.entries.empty() && !file.has_problems() &&
      dataset.format == Format::kYolo) {
    file.Report(file.text(), {"class-count-mismatch", "the file has no names",
                              "write one name for each class", true});
  }
  opening.has_classes = true;
  file.MoveProblemsTo(dataset.problems);
  if (!list.entries.empty()) dataset.class_lists.push_back(std::move(list));
}

}  // namespace ds
