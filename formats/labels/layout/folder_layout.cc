// Datasets that no file describes: images and labels in folders, with splits
// that are folders or lists.
#include <algorithm>
#include <climits>
#include <map>
#include <ranges>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/labels/layout/opening.h"

namespace ds {
namespace {

using Paths = std::vector<std::string>;

std::string_view SplitFolderOf(std::string_view path, std::string_view root) {
  return SplitFolderIn(PathBelow(FolderOf(path), root));
}

// Drops the images of folders that have no labels and are not meant to: masks,
// a second camera, drawn results, a README's pictures.
void DropOtherPictures(Opening& opening) {
  Dataset& dataset = opening.dataset;
  struct Tally {
    int images = 0;
    int labelled = 0;
    int namesakes = 0;
  };
  StringMap<Tally> tallies;
  for (const Sample& sample : dataset.samples) {
    Tally& tally = tallies[std::string(FolderOf(sample.image.path))];
    ++tally.images;
    tally.labelled += !sample.label_path.empty();
  }
  StringSet labelled_splits;
  for (const auto& [folder, tally] : tallies) {
    if (tally.labelled == 0) continue;
    labelled_splits.emplace(SplitFolderIn(PathBelow(folder, dataset.root)));
  }
  if (std::ranges::all_of(tallies, [](auto& t) { return t.second.labelled; })) {
    return;
  }
  absl::flat_hash_set<std::string_view, StringHash> stems;
  for (const Sample& sample : dataset.samples) {
    if (!sample.label_path.empty()) stems.insert(StemOf(sample.image.path));
  }
  for (const Sample& sample : dataset.samples) {
    tallies.find(FolderOf(sample.image.path))->second.namesakes +=
        stems.contains(StemOf(sample.image.path));
  }
  StringSet copies, unrelated;
  for (const auto& [folder, tally] : tallies) {
    if (tally.labelled > 0) continue;
    const std::string_view below = PathBelow(folder, dataset.root);
    const std::string_view split = SplitFolderIn(below);
    const bool is_customary = IsImageFolder(below) || !split.empty();
    if (2 * tally.namesakes > tally.images &&
        (labelled_splits.contains(split) || !is_customary) &&
        !IsImageFolder(FolderOf(below))) {
      copies.insert(folder);
    } else if (!is_customary && opening.options.images.empty() &&
               // A few pictures among many labels are not the dataset's images.
               (!labelled_splits.empty() ||
                4 * tally.images <= std::ssize(dataset.stray_labels))) {
      unrelated.insert(folder);
    }
  }
  std::erase_if(dataset.samples, [&](const Sample& sample) {
    return copies.contains(FolderOf(sample.image.path));
  });
  opening.Unlist([&](const Sample& sample) {
    return unrelated.contains(FolderOf(sample.image.path));
  });
}

// Returns how many splits there are.
size_t SplitByFolders(Opening& opening) {
  Dataset& dataset = opening.dataset;
  StringMap<std::string_view> splits;
  const auto split_of = [&](const std::string& path) {
    const auto known = splits.find(FolderOf(path));
    if (known != splits.end()) return known->second;
    const std::string_view spelling = SplitFolderOf(path, dataset.root);
    const std::string_view split = SplitOf(spelling);
    if (!split.empty()) opening.AddSplit(split, spelling);
    return splits.emplace(FolderOf(path), split).first->second;
  };
  for (Sample& sample : dataset.samples) {
    sample.split = split_of(sample.image.path);
    if (sample.split.empty()) sample.split = split_of(sample.label_path);
  }
  opening.SetAsideUnlabelledTest();
  return dataset.split_names.size();
}

bool IsTrainAndVal(std::string_view list) {
  return LowerCase(StemOf(list)).starts_with("trainval");
}

// Finds the samples below a folder without a look at the others: each of
// thousands of folders may have its own lists.
class FolderIndex {
 public:
  explicit FolderIndex(const std::vector<Sample>& samples) {
    for (const auto [i, sample] : std::views::enumerate(samples))
      by_path_.emplace_back(PathOf(sample), i);
    std::ranges::sort(by_path_);
  }

  // A view of their indices, valid while `folder` is.
  auto Below(std::string_view folder) const {
    const auto range =
        std::ranges::equal_range(by_path_, folder, {}, [&](const Entry& it) {
          return std::string_view(it.first).substr(0, folder.size());
        });
    return range | std::views::filter([folder](const Entry& it) {
             return IsWithin(it.first, folder);
           }) |
           std::views::values;
  }

 private:
  using Entry = std::pair<std::string, int>;
  std::vector<Entry> by_path_;
};

// The lists that apply, by the folder whose samples they divide: the one above
// ImageSets, or else the nearest around them that has samples.
std::map<std::string, Paths> ListsByScope(const Survey& survey,
                                          const Dataset& dataset,
                                          const FolderIndex& index) {
  std::map<std::string, Paths> scopes;
  for (const std::string& list : survey.split_lists) {
    std::string_view scope = FolderOf(list);
    const bool is_other_task =
        LowerCase(NameOf(FolderOf(scope))) == "imagesets" &&
        LowerCase(NameOf(scope)) != "main";
    if (is_other_task) continue;
    while (scope.size() > dataset.root.size() && index.Below(scope).empty()) {
      scope = FolderOf(scope);
    }
    Paths& lists = scopes[std::string(scope)];
    // The walk's order puts a folder's own lists before those of subfolders.
    if (lists.empty() || FolderOf(lists[0]) == FolderOf(list)) {
      lists.push_back(list);
    }
  }
  for (auto& [scope, lists] : scopes) {
    std::ranges::stable_sort(lists, {}, [](const std::string& list) {
      const std::string_view split = SplitOf(StemOf(list));
      return IsTrainAndVal(list)   ? 2
             : split == kTestSplit ? 3
                                   : split == kValSplit;
    });
  }
  return scopes;
}

// Divides the samples below one folder by its lists.
class ListSplitter {
 public:
  ListSplitter(std::vector<int> members, Opening& opening)
      : opening_(opening),
        samples_(opening.dataset.samples),
        members_(std::move(members)) {
    std::ranges::sort(members_);
    for (const int i : members_) {
      const Sample& sample = samples_[i];
      const std::string& path = PathOf(sample);
      by_stem_[Folded(sample.image.path.empty() ? LabelStemOf(path)
                                                : StemOf(path))]
          .push_back(i);
    }
    for (const auto& [stem, namesakes] : by_stem_) {
      if (namesakes.size() <= kFewNamesakes) continue;
      for (const int i : namesakes) {
        by_name_[std::string(WithoutExtension(samples_[i].name))].push_back(i);
      }
    }
  }

  // `unlisted` marks the samples to leave out.
  void Apply(const Paths& lists, std::vector<bool>& unlisted) {
    bool has_lists = false;
    bool has_training_list = false;
    for (const std::string& list : lists) {
      if (!Read(list)) continue;
      has_lists = true;
      has_training_list |= SplitOf(StemOf(list)) == kTrainSplit;
    }
    if (!has_lists) return;
    unlisted.resize(samples_.size());
    for (const int i : members_) {
      if (samples_[i].listed_in >= 0) continue;
      unlisted[i] = has_training_list;
      samples_[i].split = kTrainSplit;
    }
  }

 private:
  // Where more share a stem, as the frames of many videos do, comparing each
  // entry with them all would take too long.
  static constexpr size_t kFewNamesakes = 8;

  // An entry is a stem, or a path with or without an extension. Of the samples
  // with its stem, those whose folders end most like it are meant.
  std::vector<int> Find(std::string_view entry) const {
    if (entry.size() > PATH_MAX) return {};
    std::string path(entry);
    std::ranges::replace(path, '\\', '/');
    auto found = by_stem_.find(Folded(NameOf(path)));
    if (found == by_stem_.end() &&
        (IsImageName(path) || HasExtension(path, ".txt") ||
         HasExtension(path, ".xml"))) {
      found = by_stem_.find(Folded(StemOf(path)));
    }
    if (found == by_stem_.end()) return {};
    if (found->second.size() == 1) return found->second;
    const std::string_view b =
        IsImageName(path) ? WithoutExtension(path) : std::string_view(path);
    for (const std::string_view part : PartsOf(b)) {
      const auto named = by_name_.find(b.substr(part.data() - b.data()));
      if (named != by_name_.end()) return named->second;
    }
    const auto likeness = [&](int i) {
      const std::string_view a = WithoutExtension(samples_[i].name);
      return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first -
             a.rbegin();
    };
    std::vector<int> best = found->second;
    const auto most = likeness(std::ranges::max(best, {}, likeness));
    std::erase_if(best, [&](int i) { return likeness(i) < most; });
    return best;
  }

  // False if the list is not about these samples.
  bool Read(const std::string& path) {
    TextFile list(opening_.folders.view(), path, kMaxListBytes);
    const std::string_view split = SplitOf(StemOf(path));
    std::vector<std::pair<int, Span>> listed;
    size_t taken = 0;
    const std::vector<std::string_view> entries = EntriesOf(list);
    for (const std::string_view entry : entries) {
      const std::vector<int> found = Find(entry);
      for (const int i : found) {
        listed.emplace_back(i, list.SpanOf(entry));
        taken += samples_[i].listed_in >= 0;
      }
      if (found.empty()) ReportDeadEntry(list, entry);
    }
    // KITTI's test list numbers its own, unlabelled images from 0 again.
    const bool is_kitti_test =
        split == kTestSplit && opening_.dataset.format == Format::kKitti &&
        !listed.empty() && 2 * taken > listed.size() &&
        samples_[listed[0].first].label_path.contains("training/");
    // Test lists often come without their images, and a list outside ImageSets
    // may be another dataset's. Any other that names nothing has lost a split.
    const bool is_foreign = listed.empty() && !entries.empty() &&
                            (split == kTestSplit || !IsInImageSets(path));
    if (is_kitti_test || is_foreign) return false;
    list.MoveProblemsTo(opening_.dataset.problems);
    if (listed.empty()) return false;
    const int file = opening_.AddIndexFile(path);
    opening_.AddSplit(split, StemOf(path));
    for (auto [i, span] : listed) {
      if (samples_[i].listed_in >= 0) {
        if (IsTrainAndVal(path) || !repeats_.emplace(i, split).second ||
            samples_[i].split == split) {
          continue;
        }
        samples_.push_back(Sample(samples_[i]));
        i = samples_.size() - 1;
      }
      samples_[i].split = split;
      samples_[i].listed_in = file;
      samples_[i].listed_at = span;
    }
    return true;
  }

  Opening& opening_;
  std::vector<Sample>& samples_;
  std::vector<int> members_;
  StringMap<std::vector<int>> by_stem_;
  StringMap<std::vector<int>> by_name_;  // Only those with many namesakes.
  std::set<std::pair<int, std::string_view>> repeats_;
};

void SplitByLists(const Survey& survey, Opening& opening) {
  Dataset& dataset = opening.dataset;
  if (survey.split_lists.empty()) return;
  // A list may name a label whose image is gone; that is no stray label.
  const size_t with_images = dataset.samples.size();
  opening.AdoptStrayLabels();
  opening.NameSamples();
  const size_t with_strays = dataset.samples.size();
  const auto by_folders = std::exchange(dataset.split_names, {});
  std::vector<bool> unlisted;
  const FolderIndex index(dataset.samples);
  for (const auto& [scope, lists] : ListsByScope(survey, dataset, index)) {
    ListSplitter(index.Below(scope) | std::ranges::to<std::vector>(), opening)
        .Apply(lists, unlisted);
  }
  if (dataset.split_names.empty()) dataset.split_names = by_folders;
  unlisted.resize(dataset.samples.size());
  std::vector<Sample> all = std::exchange(dataset.samples, {});
  dataset.samples.reserve(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    Sample& sample = all[i];
    if (i >= with_images && i < with_strays && sample.listed_in < 0) {
      dataset.stray_labels.push_back(std::move(sample.label_path));
    } else if (unlisted[i]) {
      opening.LeaveOut(sample);
    } else {
      dataset.samples.push_back(std::move(sample));
    }
  }
  opening.SetAsideUnlabelledTest();
}

}  // namespace

absl::Status LayOutFolders(const Survey& survey, Paths labels,
                           Opening& opening) {
  Dataset& dataset = opening.dataset;
  dataset.samples.reserve(survey.images.size());
  for (const std::string& image : survey.images) {
    dataset.samples.push_back({.image = {image}});
  }
  const auto root_of = [&](const std::string& given) {
    return given.empty() ? dataset.root : NormalPath(given);
  };
  RETURN_IF_ERROR(opening.Pair(std::move(labels),
                               root_of(opening.options.images),
                               root_of(opening.options.labels)));
  DropOtherPictures(opening);
  if (dataset.samples.empty()) opening.AdoptStrayLabels();
  const size_t splits = SplitByFolders(opening);
  opening.NameSamples();
  if (splits < 2) SplitByLists(survey, opening);
  for (Sample& sample : dataset.samples) {
    if (!sample.split.empty() || dataset.split_names.empty()) continue;
    sample.split = kTrainSplit;
    opening.AddSplit(kTrainSplit, kTrainSplit);
  }
  return absl::OkStatus();
}

}  // namespace ds
