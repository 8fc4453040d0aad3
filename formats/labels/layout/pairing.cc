#include "formats/labels/layout/pairing.h"

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/layout/folder_names.h"

namespace ds {
namespace {

// Keeps pairing linear where thousands of folders each hold a "0001".
constexpr size_t kMaxRivals = 64;

// From strict to loose: the folders' customary form, their last part, nothing.
constexpr size_t kPasses = 3;

struct Folder {
  std::string_view path;
  std::vector<std::string_view> parts;
  std::string_view split;
  FolderMeaning meaning;
  std::array<uint64_t, kPasses> keys = {};
  size_t paired_in_pass = kPasses;

  Folder(std::string_view folder, std::string_view root)
      : path(folder),
        parts(PartsOf(PathBelow(folder, root))),
        split(SplitOf(SplitFolderIn(PathBelow(folder, root)))),
        meaning(MeaningOf(NameOf(folder))) {
    for (const std::string_view part : parts) {
      const FolderMeaning said = MeaningOf(part);
      const std::string key = said.is_customary
                                  ? std::string(said.split) + said.digits
                                  : std::string(part);
      if (!key.empty()) keys[0] = HashBytes(key, keys[0]);
    }
    keys[1] = HashBytes(NameOf(folder));
  }
};

struct File {
  std::string_view stem;
  uint64_t stem_key = 0;
  int folder = 0;
};

// The images, or the labels.
struct Side {
  std::string_view root;
  std::vector<Folder> folders;
  StringMap<int> folder_indices;
  std::vector<File> files;

  void Add(std::string_view path, std::string_view stem) {
    const std::string_view folder = FolderOf(path);
    auto found = folder_indices.find(folder);
    if (found == folder_indices.end()) {
      found = folder_indices.emplace(folder, folders.size()).first;
      folders.emplace_back(folder, root);
    }
    files.push_back({stem, HashBytes(Folded(stem)), found->second});
  }

  Folder& FolderAt(int file) { return folders[files[file].folder]; }

  // The files of the folders that are still unpaired, sorted by key.
  std::vector<std::pair<uint64_t, int>> Keys(size_t pass) {
    std::vector<std::pair<uint64_t, int>> keys;
    for (size_t i = 0; i < files.size(); ++i) {
      if (FolderAt(i).paired_in_pass < pass) continue;
      keys.emplace_back(files[i].stem_key + FolderAt(i).keys[pass], i);
    }
    std::ranges::sort(keys);
    return keys;
  }
};

using Group = std::span<const std::pair<uint64_t, int>>;

// The leading entries of `keys` that have `key`; they and all before are cut.
Group TakeGroup(Group& keys, uint64_t key) {
  while (!keys.empty() && keys[0].first < key) keys = keys.subspan(1);
  size_t size = 0;
  while (size < keys.size() && keys[size].first == key) ++size;
  const Group group = keys.first(size);
  keys = keys.subspan(size);
  return group;
}

struct Pairer {
  Side images;
  Side labels;
  std::vector<int> label_of;

  // Negative if the two cannot be a pair.
  int Score(int image, int label) {
    const Folder& a = images.FolderAt(image);
    const Folder& b = labels.FolderAt(label);
    if (!a.split.empty() && !b.split.empty() && a.split != b.split) return -1;
    const int shared =
        (std::ranges::mismatch(a.parts, b.parts).in1 - a.parts.begin()) +
        (std::mismatch(a.parts.rbegin(), a.parts.rend(), b.parts.rbegin(),
                       b.parts.rend())
             .first -
         a.parts.rbegin());
    return 1000 * (images.files[image].stem == labels.files[label].stem) +
           100 * (a.path == b.path) + 10 * shared +
           4 * (a.meaning.holds_images + b.meaning.holds_labels) +
           // KITTI's labels are for the left colour camera.
           (a.meaning.digits == "2");
  }

  absl::Status PairGroup(Group image_group, Group label_group, size_t pass) {
    if (std::max(image_group.size(), label_group.size()) > kMaxRivals) {
      return absl::OkStatus();
    }
    for (const auto& [key, label] : label_group) {
      int best = 0;
      for (const auto& rival : image_group) {
        best = std::max(best, Score(rival.second, label));
      }
      int previous = -1;
      for (const auto& [image_key, image] : image_group) {
        if (Score(image, label) != best) continue;
        if (previous >= 0) {
          RETURN_IF_ERROR(RequireOneFolder(images, previous, image, "images"));
        }
        previous = image;
        RETURN_IF_ERROR(Offer(image, label, pass));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Offer(int image, int label, size_t pass) {
    if (const int held = label_of[image]; held >= 0) {
      const int lead = Score(image, held) - Score(image, label);
      if (lead == 0) return RequireOneFolder(labels, held, label, "labels");
      if (lead > 0) return absl::OkStatus();
    }
    label_of[image] = label;
    images.FolderAt(image).paired_in_pass = pass;
    labels.FolderAt(label).paired_in_pass = pass;
    return absl::OkStatus();
  }

  static absl::Status RequireOneFolder(Side& side, int a, int b,
                                       std::string_view what) {
    if (side.files[a].folder == side.files[b].folder) return absl::OkStatus();
    return WithHint(
        BadInput({std::string(side.FolderAt(a).path)},
                 "the {} could be these, or those of the same names in {}",
                 what, side.FolderAt(b).path),
        fmt::format("name the right folder with --{}", what));
  }
};

}  // namespace

absl::StatusOr<std::vector<std::string>> PairLabels(
    std::span<Sample> samples, std::vector<std::string> labels,
    std::string_view image_root, std::string_view label_root) {
  Pairer pairer{.images = {image_root},
                .labels = {label_root},
                .label_of = std::vector<int>(samples.size(), -1)};
  for (const Sample& sample : samples) {
    pairer.images.Add(sample.image.path, StemOf(sample.image.path));
  }
  for (const std::string& label : labels) {
    pairer.labels.Add(label, LabelStemOf(label));
  }
  for (size_t pass = 0; pass < kPasses; ++pass) {
    const auto image_keys = pairer.images.Keys(pass);
    const auto label_keys = pairer.labels.Keys(pass);
    Group images_left = image_keys;
    for (Group labels_left = label_keys; !labels_left.empty();) {
      const uint64_t key = labels_left[0].first;
      RETURN_IF_ERROR(pairer.PairGroup(TakeGroup(images_left, key),
                                       TakeGroup(labels_left, key), pass));
    }
  }
  std::vector<bool> is_paired(labels.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    if (pairer.label_of[i] < 0) continue;
    samples[i].label_path = labels[pairer.label_of[i]];
    is_paired[pairer.label_of[i]] = true;
  }
  std::vector<std::string> left;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (!is_paired[i]) left.push_back(std::move(labels[i]));
  }
  return left;
}

}  // namespace ds
