// COCO files, their images and their classes as one dataset.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/coco.h"
#include "formats/labels/json.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/labels/layout/opening.h"
#include "formats/labels/layout/path_repair.h"

namespace ds {
namespace {

using Paths = std::vector<std::string>;

// The folders where the file names of `file` may start, the likeliest first.
Paths CandidateFolders(const std::string& file, const Paths& images,
                       Opening& opening) {
  if (!opening.options.images.empty())
    return {NormalPath(opening.options.images)};
  const std::string home(FolderOf(file));
  std::string_view split = SplitInStem(StemOf(file));
  if (split.empty()) split = SplitOf(NameOf(home));
  Paths bases = {home};
  if (home != opening.dataset.root ||
      MeaningOf(NameOf(RealPath(home))).holds_labels) {
    bases.push_back(NormalPath(JoinPath(home, "..")));
  }
  Paths candidates;
  const auto add_children = [&](const std::string& folder) {
    const auto& entries = opening.folders.List(folder);
    if (!entries.ok()) return;
    for (const FolderEntry& entry : *entries) {
      if (!entry.is_folder) continue;
      const FolderMeaning meaning = MeaningOf(entry.name);
      const bool fits = !meaning.split.empty()
                            ? split.empty() || meaning.split == split
                            : meaning.holds_images || entry.name == "data";
      if (fits) candidates.push_back(JoinPath(folder, entry.name));
    }
  };
  for (const std::string& base : bases) {
    const size_t first = candidates.size();
    add_children(base);
    const Paths children(candidates.begin() + first, candidates.end());
    for (const std::string& child : children) add_children(child);
    candidates.insert(candidates.begin() + first, base);
  }
  for (const std::string& image : images) {
    if (FolderOf(image) == candidates.back()) continue;
    const std::string_view other = SplitOf(
        SplitFolderIn(PathBelow(FolderOf(image), opening.dataset.root)));
    if (other.empty() || split.empty() || other == split) {
      candidates.emplace_back(FolderOf(image));
    }
  }
  return candidates;
}

// The candidates that hold any of a few of the images, by how many.
Paths ImageFolders(const Paths& candidates, const std::vector<Sample>& samples,
                   Folders& folders) {
  constexpr size_t kProbes = 32;
  const size_t probes = std::min(kProbes, samples.size());
  std::vector<std::pair<int, std::string>> scored;
  for (const std::string& folder : candidates) {
    PathFinder finder(folders, {folder}, [&](const std::string& path) {
      return folders.IsFile(path);
    });
    int score = 0;
    for (size_t i = 0; i < probes; ++i) {
      const auto kind =
          finder.FindImage(samples[i * samples.size() / probes].name).kind;
      score += (kind != FoundPath::kMissing) + (kind == FoundPath::kAsWritten);
    }
    if (score > 0) scored.emplace_back(-score, folder);
    if (score == 2 * static_cast<int>(probes)) break;
  }
  std::ranges::stable_sort(scored, {}, [](auto& pair) { return pair.first; });
  Paths best;
  for (auto& [score, folder] : scored) best.push_back(std::move(folder));
  return best;
}

void FindImages(TextFile& file, std::vector<Sample>& samples,
                const Paths& candidates, Folders& folders) {
  Paths starts = ImageFolders(candidates, samples, folders);
  // So few images may be there that the probes met none.
  if (starts.empty()) {
    std::ranges::copy_if(
        candidates, std::back_inserter(starts), [&](auto& folder) {
          return std::ranges::any_of(folders.FilesIn(folder), IsImageName);
        });
  }
  std::vector<PathFinder> finders;
  constexpr size_t kMaxFolders = 8;
  for (size_t i = 0; i < std::min(starts.size(), kMaxFolders); ++i) {
    finders.emplace_back(
        folders, Paths{starts[i]},
        [&](const std::string& path) { return folders.IsFile(path); });
  }
  for (Sample& sample : samples) {
    for (size_t i = 0; i < finders.size(); ++i) {
      FoundPath found = finders[i].FindImage(sample.name);
      if (found.kind == FoundPath::kMissing) continue;
      // COCO does not say where names start, so a repeated folder is no fault.
      if (found.kind == FoundPath::kGuessed) {
        const auto name = JsonMember(file.Part(sample.listed_at), "file_name");
        if (name) ReportPath(file, Unquoted(*name), sample.name, found);
      }
      sample.name = IsWithin(found.path, starts[i])
                        ? PathBelow(found.path, starts[i])
                        : NameOf(found.path);
      sample.image.path = std::move(found.path);
      break;
    }
    std::ranges::replace(sample.name, '\\', '/');
  }
}

// Our own writer keeps KITTI's DontCare as crowds of such a category.
bool IsDontCare(const CocoLabels& labels, int label) {
  const auto is_object = [&](const Object& object) {
    return object.label == label && !object.ignore;
  };
  return LowerCase(labels.categories.entries[label].name) == "dontcare" &&
         std::ranges::none_of(labels.samples, [&](const Sample& sample) {
           return std::ranges::any_of(sample.objects, is_object);
         });
}

// Classes are the same where their names are, whatever ids the files use.
void MergeClasses(CocoLabels& labels, StringMap<int>& indices,
                  Dataset& dataset) {
  std::vector<int> merged;
  ClassList list{labels.categories.path};
  for (const ClassList::Entry& entry : labels.categories.entries) {
    if (IsDontCare(labels, merged.size())) {
      merged.push_back(Object::kNoClass);
      continue;
    }
    const auto [found, is_new] = indices.emplace(entry.name, indices.size());
    merged.push_back(found->second);
    list.entries.push_back(entry);
    if (!is_new) continue;
    dataset.classes.push_back(entry.name);
    const double id = ParseNumber(entry.id).value_or(0.5);
    if (id == std::floor(id) && std::abs(id) < 0x1p53) {
      dataset.category_ids.push_back(id);
    }
  }
  dataset.class_lists.push_back(std::move(list));
  for (Sample& sample : labels.samples) {
    for (Object& object : sample.objects) object.label = merged[object.label];
  }
}

struct CocoFile {
  std::string path;
  std::string_view split;
  std::string spelling;
  // A file of no one split often is the whole that the others were cut from.
  bool is_whole = true;
};

// In the order train, val, test, and then the others.
std::vector<CocoFile> WithSplits(const Paths& paths, std::string_view root,
                                 bool has_splits) {
  std::vector<CocoFile> files;
  for (const std::string& path : paths) {
    CocoFile& file = files.emplace_back(CocoFile{path});
    if (!has_splits) continue;
    const std::string_view stem = StemOf(path);
    file.split = SplitInStem(stem);
    file.spelling = stem.substr(stem.rfind('_') + 1);
    if (file.split.empty()) {
      file.spelling = SplitFolderIn(PathBelow(FolderOf(path), root));
      file.split = SplitOf(file.spelling);
    }
    if (SplitOf(file.spelling) != file.split) file.spelling = file.split;
    file.is_whole = file.split.empty() || stem.contains("trainval");
  }
  std::ranges::stable_sort(files, {}, [](const CocoFile& file) {
    return std::tuple(file.is_whole, file.split == kTestSplit,
                      file.split == kValSplit);
  });
  return files;
}

void Append(const CocoFile& source, TextFile& file, CocoLabels labels,
            Opening& opening) {
  Dataset& dataset = opening.dataset;
  std::string_view split = source.split;
  if (split.empty() && !dataset.split_names.empty()) split = kTrainSplit;
  if (!split.empty()) {
    opening.AddSplit(split, source.split.empty() ? split : source.spelling);
  }
  const size_t first_problem = dataset.problems.size();
  file.MoveProblemsTo(dataset.problems);
  for (Problem& problem : std::span(dataset.problems).subspan(first_problem)) {
    if (problem.sample >= 0) problem.sample += dataset.samples.size();
  }
  const int index = opening.AddIndexFile(source.path);
  for (Sample& sample : labels.samples) {
    sample.split = split;
    sample.listed_in = index;
  }
  if (dataset.samples.empty()) {
    dataset.samples = std::move(labels.samples);
    return;
  }
  dataset.samples.insert(dataset.samples.end(),
                         std::make_move_iterator(labels.samples.begin()),
                         std::make_move_iterator(labels.samples.end()));
}

bool AddsNoImage(const CocoLabels& labels, const Dataset& dataset) {
  if (labels.samples.empty() || dataset.split_names.empty()) return false;
  absl::flat_hash_set<std::string_view, StringHash> known;
  for (const Sample& sample : dataset.samples)
    known.insert(NameOf(sample.name));
  return std::ranges::all_of(labels.samples, [&](const Sample& sample) {
    return known.contains(NameOf(sample.name));
  });
}

// The folders below `root` that lead to a file's "annotations" or "train".
std::string ExportOf(const CocoFile& file, std::string_view root) {
  std::string folder;
  for (const auto part : PartsOf(PathBelow(FolderOf(file.path), root))) {
    if (MeaningOf(part).is_customary) break;
    folder = JoinPath(folder, part);
  }
  return folder;
}

// Batches without splits add up. But what one export holds out, another may
// well have among its training images.
absl::Status CheckOneExport(const std::vector<CocoFile>& files,
                            std::string_view root) {
  const auto split_of = [](const CocoFile& file) {
    return file.split.empty() ? kTrainSplit : file.split;
  };
  if (std::ranges::count(files, kTrainSplit, split_of) == std::ssize(files)) {
    return absl::OkStatus();
  }
  for (const CocoFile& file : files) {
    const CocoFile& first = *std::ranges::find(files, split_of(file), split_of);
    const std::string a = ExportOf(first, root), b = ExportOf(file, root);
    if (IsWithin(a, b) || IsWithin(b, a)) continue;
    return WithHint(
        BadInput({JoinPath(root, a)}, "this and {} each hold a dataset",
                 JoinPath(root, b)),
        "name one of the two folders, or merge them with `dsprep convert ONE "
        "OTHER -o DIR --to coco`");
  }
  return absl::OkStatus();
}

void ListUnlistedImages(const Paths& images, Dataset& dataset) {
  absl::flat_hash_set<std::string_view, StringHash> listed, folders;
  for (const Sample& sample : dataset.samples) {
    if (sample.image.path.empty()) continue;
    listed.insert(sample.image.path);
    folders.insert(FolderOf(sample.image.path));
  }
  for (const std::string& image : images) {
    if (folders.contains(FolderOf(image)) && !listed.contains(image)) {
      dataset.unlisted_images.push_back(image);
    }
  }
}

}  // namespace

absl::Status ReadCocoFiles(const Paths& files, const Paths& images,
                           bool has_splits, Opening& opening) {
  Dataset& dataset = opening.dataset;
  StringMap<int> class_indices;
  std::vector<CocoFile> taken;
  for (const CocoFile& source : WithSplits(files, dataset.root, has_splits)) {
    TextFile file(opening.folders.view(), source.path, kMaxTextBytes);
    CocoLabels labels = ParseCoco(file);
    FindImages(file, labels.samples,
               CandidateFolders(source.path, images, opening), opening.folders);
    if (source.is_whole && AddsNoImage(labels, dataset)) continue;
    MergeClasses(labels, class_indices, dataset);
    Append(source, file, std::move(labels), opening);
    taken.push_back(source);
  }
  const std::set<int64_t> ids(dataset.category_ids.begin(),
                              dataset.category_ids.end());
  if (ids.size() != dataset.classes.size()) dataset.category_ids.clear();
  ListUnlistedImages(images, dataset);
  return CheckOneExport(taken, dataset.root);
}

}  // namespace ds
