#include "formats/labels/dataset_writer.h"

#include <algorithm>

#include "base/console.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/label_writer.h"
#include "formats/labels/text_file.h"

namespace ds {
namespace {

// Leaves room, under the usual limit of 255 bytes, for suffixes.
constexpr size_t kMaxStemLength = 220;

// The length of the leading folders that all names have in common.
size_t CommonFolderLength(const Dataset& dataset) {
  if (dataset.samples.empty()) return 0;
  std::string_view common = dataset.samples.front().name;
  for (const Sample& sample : dataset.samples) {
    common = {common.begin(), std::ranges::mismatch(common, sample.name).in1};
  }
  return common.rfind('/') + 1;  // 0 if there is no slash.
}

// Without "..", a root or control characters; and not hidden, as readers skip
// such files.
std::string SafePath(std::string_view name, char separator) {
  std::string path;
  while (!name.empty()) {
    const size_t length = std::min(name.find_first_of("/\\"), name.size());
    const std::string_view part = Trim(name.substr(0, length));
    name.remove_prefix(std::min(length + 1, name.size()));
    if (part.empty() || part == "." || part == "..") continue;
    if (!path.empty()) path += separator;
    if (part.starts_with('.')) path += '_';
    for (const unsigned char c : part) path += c < ' ' ? '_' : c;
  }
  return path.empty() ? "image" : path;
}

std::string Shortened(std::string_view stem) {
  if (NameOf(stem).size() <= kMaxStemLength) return std::string(stem);
  size_t length = stem.size() - NameOf(stem).size() + kMaxStemLength - 17;
  while (length > 0 && (stem[length] & 0xC0) == 0x80) --length;  // UTF-8.
  return fmt::format("{}-{:016x}", stem.substr(0, length), HashBytes(stem));
}

// Empty for COCO, which has no file for each image.
std::string LabelFile(Format format, const std::string& split,
                      std::string_view image_name) {
  const std::string_view stem = WithoutExtension(image_name);
  if (format == Format::kCoco) return "";
  if (format == Format::kVoc) return fmt::format("Annotations/{}.xml", stem);
  return JoinPath(split, fmt::format("labels/{}.txt", stem));
}

std::string LabelText(const Dataset& dataset, const Sample& sample,
                      Format format, std::string_view image_name) {
  if (format == Format::kKitti) return KittiLabels(sample, dataset.classes);
  if (format == Format::kYolo) return YoloLabels(sample);
  return VocLabels(sample, dataset.classes, NameOf(image_name));
}

bool NeedsSize(const Sample& sample, Format format) {
  if (format == Format::kVoc || format == Format::kCoco) return true;
  return std::ranges::any_of(sample.objects, [&](const Object& object) {
    return (object.written.convention == Convention::kRelativeCenter) !=
           (format == Format::kYolo);
  });
}

absl::Status CheckSizes(const Dataset& dataset, Format format) {
  for (const Sample& sample : dataset.samples) {
    if (sample.size() || !NeedsSize(sample, format)) continue;
    return WithHint(
        BadInput({sample.label_path},
                 "{} labels need the size of the image '{}', which is unknown",
                 ToString(format), sample.name),
        "name the folder of the images with --images");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ClassLines(const Dataset& dataset, Format format) {
  std::string text;
  StringMap<std::string_view> originals;
  for (const std::string& name : dataset.classes) {
    const std::string written =
        format == Format::kKitti ? KittiClassName(name) : name;
    if (written.find_first_of(std::string_view("\0\r\n", 3)) != written.npos) {
      return WithHint(
          BadInput({dataset.root}, "the class {} cannot be written on a line",
                   Quoted(name)),
          "rename it with --map OLD=NEW");
    }
    const auto [first, added] = originals.emplace(written, name);
    if (!added && first->second != name) {
      return WithHint(
          BadInput({dataset.root},
                   "the classes '{}' and '{}' would both be written as '{}'",
                   first->second, name, written),
          "merge them, or rename one, with --map OLD=NEW");
    }
    // A reader takes off one pair of quotes, and commas outside them.
    const bool is_plain =
        EntryOf(written) == written && !written.starts_with("# ");
    text += is_plain ? written : '"' + written + '"';
    text += '\n';
  }
  return text;
}

// The splits that have samples, training first.
std::vector<std::string> SplitsOf(const Dataset& dataset) {
  std::vector<std::string> splits;
  for (const Sample& sample : dataset.samples) {
    if (!std::ranges::contains(splits, sample.split)) {
      splits.push_back(sample.split);
    }
  }
  std::ranges::sort(splits, {}, [](const std::string& split) {
    return std::pair(split == kTestSplit, std::string_view(split));
  });
  return splits;
}

absl::Status WriteVocList(const Dataset& dataset, const std::string& split,
                          const std::vector<std::string>& names,
                          const std::string& folder) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (dataset.samples[i].split != split) continue;
    text += fmt::format("{}\n", WithoutExtension(names[i]));
  }
  RETURN_IF_ERROR(MakeFolders(folder));
  return WriteFile(JoinPath(folder, split + ".txt"), text);
}

// The files that speak of more than one image.
absl::Status WriteLists(const Dataset& dataset, Format format,
                        const std::vector<std::string>& names,
                        const std::string& folder) {
  const std::vector<std::string> splits = SplitsOf(dataset);
  if (format == Format::kYolo) {
    return WriteFile(JoinPath(folder, "data.yaml"),
                     YoloDataFile(dataset.classes, splits));
  }
  if (format == Format::kCoco) {
    RETURN_IF_ERROR(MakeFolders(JoinPath(folder, "annotations")));
    return TryParallelFor(splits.size(), [&](size_t i) {
      const std::string file =
          fmt::format("annotations/instances{}{}.json",
                      splits[i].empty() ? "" : "_", splits[i]);
      return WriteCocoFile(dataset, splits[i], names, JoinPath(folder, file));
    });
  }
  for (const std::string& split : splits) {
    if (format != Format::kVoc || split.empty()) continue;
    RETURN_IF_ERROR(WriteVocList(dataset, split, names,
                                 JoinPath(folder, "ImageSets/Main")));
  }
  ASSIGN_OR_RETURN(const std::string classes, ClassLines(dataset, format));
  return WriteFile(JoinPath(folder, "classes.txt"), classes);
}

template <typename Predicate>
int64_t CountObjects(const Dataset& dataset, Predicate predicate) {
  int64_t count = 0;
  for (const Sample& sample : dataset.samples) {
    count += std::ranges::count_if(sample.objects, predicate);
  }
  return count;
}

}  // namespace

std::string ImageFolder(Format format, const std::string& split) {
  if (format == Format::kVoc) return "JPEGImages";
  if (format == Format::kCoco && !split.empty()) return split;
  return JoinPath(split, "images");
}

std::vector<std::string> OutputNames(const Dataset& dataset, Format format,
                                     bool with_images) {
  const size_t common = with_images ? CommonFolderLength(dataset) : 0;
  std::vector<std::string> names;
  names.reserve(dataset.samples.size());
  StringMap<int> uses;  // Of a stem in a folder.
  for (const Sample& sample : dataset.samples) {
    if (format == Format::kCoco && !with_images) {
      names.push_back(sample.name);  // No file is named after it.
      continue;
    }
    const std::string path = SafePath(
        std::string_view(sample.name).substr(common), with_images ? '_' : '/');
    const std::string wanted = Shortened(WithoutExtension(path));
    const std::string folder = ImageFolder(format, sample.split);
    const auto use = [&](const std::string& stem) {
      return ++uses[Folded(JoinPath(folder, stem))];
    };
    // Among label files, classes.txt is taken for the list of names.
    std::string stem = wanted == "classes" ? "classes_" : wanted;
    for (int count = use(stem); count > 1; count = use(stem)) {
      stem += fmt::format("-{}", count);
    }
    names.push_back(stem.append(ExtensionOf(path)));
  }
  return names;
}

absl::Status WriteDataset(const Dataset& dataset, Format format,
                          const std::string& folder, const ImageMaker& images,
                          const FileWriter& write) {
  DS_CHECK(format != Format::kRecords);
  RETURN_IF_ERROR(CheckSizes(dataset, format));
  const std::vector<std::string> names =
      OutputNames(dataset, format, images != nullptr);
  RETURN_IF_ERROR(MakeFolders(folder));
  RETURN_IF_ERROR(WriteLists(dataset, format, names, folder));

  StringSet subfolders;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& split = dataset.samples[i].split;
    if (images) subfolders.insert(ImageFolder(format, split));
    subfolders.emplace(FolderOf(LabelFile(format, split, names[i])));
  }
  for (const std::string& subfolder : subfolders) {
    RETURN_IF_ERROR(MakeFolders(JoinPath(folder, subfolder)));
  }

  Progress progress("Writing", std::ssize(names), "images");
  return TryParallelFor(names.size(), [&](size_t i) -> absl::Status {
    const Sample& sample = dataset.samples[i];
    if (images) {
      ASSIGN_OR_RETURN(const std::string bytes, images(i));
      const std::string file =
          JoinPath(ImageFolder(format, sample.split), names[i]);
      RETURN_IF_ERROR(write(JoinPath(folder, file), bytes));
    }
    progress.Advance();
    if (format == Format::kCoco) return absl::OkStatus();
    return write(JoinPath(folder, LabelFile(format, sample.split, names[i])),
                 LabelText(dataset, sample, format, names[i]));
  });
}

Losses LossesOf(const Dataset& dataset, Format format) {
  Losses losses;
  const auto note = [&](std::string_view what, std::string_view outcome,
                        auto has) {
    const int64_t count = CountObjects(dataset, has);
    if (count == 0) return;
    losses.notes.push_back(fmt::format(
        "{} of {}{}", what, Counted(count, "box", "boxes"), outcome));
  };
  const bool kitti = format == Format::kKitti;
  note("the polygons or masks", "", [](const Object& o) { return o.outlined; });
  if (format == Format::kRecords) {
    note("the scores", "", [](const Object& o) { return o.score.has_value(); });
    return losses;
  }
  if (format == Format::kVoc || format == Format::kYolo) {
    losses.ignore_regions =
        CountObjects(dataset, [](const Object& o) { return o.ignore; });
  }
  if (format != Format::kVoc) {
    note("the difficult flags", kitti ? " (written as occlusion 1)" : "",
         [](const Object& o) { return o.difficult; });
  }
  if (kitti) {
    note("the classes", " that mark crowds (written as DontCare)",
         [](const Object& o) { return o.ignore && o.label >= 0; });
    note("the spaces or marks in the class names", " (written as underscores)",
         [&](const Object& o) {
           return !o.ignore && KittiClassName(dataset.classes[o.label]) !=
                                   dataset.classes[o.label];
         });
    return losses;
  }
  note("the 3D fields", "",
       [](const Object& o) { return o.pose && !o.ignore; });
  if (format == Format::kVoc) {
    note("the degrees of truncation and occlusion", " (written as 0 or 1)",
         [](const Object& o) {
           return (o.truncation > 0 && o.truncation != 1) || o.occlusion > 1;
         });
  } else {
    note("the truncation and occlusion", "",
         [](const Object& o) { return o.truncation > 0 || o.occlusion > 0; });
  }
  return losses;
}

}  // namespace ds
