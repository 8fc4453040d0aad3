#include "formats/labels/layout/survey.h"

#include <algorithm>
#include <array>

#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/labels/rows.h"
#include "formats/labels/text_file.h"
#include "formats/open_dataset.h"
#include "formats/records/reader.h"

namespace ds {
namespace {

using Paths = Survey::Paths;

// A folder's files are judged by this many that have something to say, out of
// at most so many that are opened.
constexpr int kVotes = 7;
constexpr size_t kMaxOpened = 256;

bool HasKey(std::string_view head, std::string_view key) {
  return std::ranges::any_of(SplitLines(head), [&](std::string_view line) {
    return LowerCase(line.substr(0, key.size())) == key &&
           Trim(line.substr(key.size())).find_first_of(":=") == 0;
  });
}

bool IsSplitList(std::string_view path) {
  const FolderMeaning meaning = MeaningOf(StemOf(path));
  return !meaning.split.empty() && !meaning.holds_labels;
}

bool IsNote(std::string_view path) {
  const std::string name = LowerCase(NameOf(path));
  return name.starts_with("readme") || name.starts_with("license") ||
         name == "requirements.txt" || name == "cmakelists.txt";
}

// Text files that lie among labels and are none.
bool IsCompanion(std::string_view path) {
  return IsNamesFile(path) || IsSplitList(path) || IsNote(path);
}

// A file that is named like one counts even if it is damaged: its split must
// not vanish silently.
bool IsCoco(std::string_view path, std::string_view head) {
  if (Trim(head).starts_with('[') || head.contains("\"shapes\"")) return false;
  const std::string_view stem = StemOf(path);
  if (stem.starts_with("instances") || stem.ends_with("coco") ||
      stem == "annotations" ||
      (IsSplitList(path) && !Trim(head).starts_with('{'))) {
    return !head.contains("\"regions\"");
  }
  return std::ranges::any_of(
      std::array{"\"images\"", "\"annotations\"", "\"categories\"",
                 "\"licenses\""},
      [&](std::string_view key) { return head.contains(key); });
}

// COCO describes the same images once for each task.
int RankOfTask(std::string_view path) {
  const std::string_view name = NameOf(path);
  if (name.starts_with("person_keypoints_")) return 1;
  return std::ranges::any_of(
             std::array{"captions_", "panoptic_", "stuff_", "image_info_",
                        "labels_"},
             [&](std::string_view task) { return name.starts_with(task); })
             ? 2
             : 0;
}

// The files of one folder that share an extension.
struct Batch {
  std::string extension;
  Paths paths;
  bool is_label_folder = false;
  bool is_beside_images = false;

  std::optional<Format> format;
  bool is_unclear = false;
  absl::Status foreign;

  void Judge(const FileView& view) {
    std::map<Format, int> votes;
    int spoken = 0;
    const size_t opened = std::min(paths.size(), kMaxOpened);
    for (size_t i = 0; i < opened && spoken < kVotes; ++i) {
      // Spread over the folder, whenever it stops.
      constexpr size_t kPrime = 7919;
      const std::string& path =
          paths[i * (paths.size() % kPrime == 0 ? 1 : kPrime) % paths.size()];
      const std::string head = ReadHead(view, path);
      if (Trim(head).empty()) continue;
      ++spoken;
      const absl::Status status = RecogniseForeign(path, head);
      foreign.Update(status);
      if (const auto vote = VoteOf(head); vote && status.ok()) ++votes[*vote];
    }
    if (!votes.empty()) {
      format = std::ranges::max_element(votes, {}, [](const auto& vote) {
                 return vote.second;
               })->first;
    } else if (extension == ".xml") {
      if (foreign.ok() && is_label_folder) format = Format::kVoc;
    } else {
      is_unclear = is_label_folder || is_beside_images;
    }
  }

  std::optional<Format> VoteOf(std::string_view head) const {
    if (extension == ".xml") {
      if (!LowerCase(head).contains("<annotation")) return std::nullopt;
      return Format::kVoc;
    }
    const RowKind kind = KindOfRows(head);
    if (kind == RowKind::kKitti) return Format::kKitti;
    if (kind == RowKind::kYolo) return Format::kYolo;
    return std::nullopt;
  }
};

class Surveyor {
 public:
  Surveyor(const FileView& view, const std::string& root)
      : view_(view), root_(root) {}

  // `files` are all of one folder.
  void AddFolder(std::span<std::string> files) {
    const std::string folder(FolderOf(files[0]));
    const std::string_view below = PathBelow(folder, root_);
    const size_t first_image = survey_.images.size();
    Batch text{".txt"}, xml{".xml"};
    Paths others;
    for (std::string& path : files) {
      const std::string extension = LowerCase(ExtensionOf(path));
      ++survey_.extensions[extension];
      Paths& kind = IsImageName(path)     ? survey_.images
                    : extension == ".txt" ? text.paths
                    : extension == ".xml" ? xml.paths
                                          : others;
      kind.push_back(std::move(path));
    }
    const auto images = std::span(survey_.images).subspan(first_image);
    TakeCompanions(images, text.paths);
    if (IsInImageSets(below)) text.paths.clear();
    for (Batch* batch : {&text, &xml}) {
      if (batch->paths.empty()) continue;
      batch->is_label_folder =
          IsLabelFolder(below.empty() ? NameOf(root_) : below);
      batch->is_beside_images = !images.empty();
      batches_.push_back(std::move(*batch));
    }
    size_t opened = 0;
    for (std::string& path : others) AddOther(std::move(path), opened);
  }

  Survey Finish() {
    ParallelFor(batches_.size(), [&](size_t i) { batches_[i].Judge(view_); });
    for (Batch& batch : batches_) {
      survey_.foreign.Update(batch.foreign);
      if (!batch.format && !batch.is_unclear) continue;
      Paths& paths =
          batch.format ? survey_.labels[*batch.format] : survey_.unclear_labels;
      std::ranges::move(batch.paths, std::back_inserter(paths));
    }
    if (!coco_.empty()) survey_.labels[Format::kCoco] = coco_.begin()->second;
    const auto depth = [](const std::string& path) {
      return std::ranges::count(path, '/');
    };
    std::ranges::stable_sort(survey_.names_files, {}, depth);
    std::ranges::stable_sort(survey_.configs, {}, depth);
    return std::move(survey_);
  }

 private:
  // "train.txt" is a label after all if there is a "train.jpg" beside it, and
  // so are "train_001.txt", "license_plate_7.txt" and their like among many.
  void TakeCompanions(std::span<const std::string> images, Paths& text) {
    constexpr int kFew = 8;
    const bool has_lists = std::ranges::count_if(text, IsSplitList) <= kFew;
    const bool has_notes = std::ranges::count_if(text, IsNote) <= kFew;
    std::erase_if(text, [&](const std::string& path) {
      if (!IsCompanion(path)) return false;
      if (IsSplitList(path) && (!has_lists || HoldsRows(path))) return false;
      if (IsNote(path) && (!has_notes || HoldsRows(path))) return false;
      const auto has_stem = [&](const std::string& image) {
        return StemOf(image) == StemOf(path);
      };
      if (std::ranges::any_of(images, has_stem)) return false;
      if (IsNamesFile(path) &&
          KindOfRows(ReadHead(view_, path)) <= RowKind::kOther) {
        survey_.names_files.push_back(path);
      }
      if (IsSplitList(path)) survey_.split_lists.push_back(path);
      return true;
    });
  }

  bool HoldsRows(const std::string& path) const {
    const RowKind kind = KindOfRows(ReadHead(view_, path));
    return kind == RowKind::kKitti || kind == RowKind::kYolo ||
           (kind == RowKind::kNone &&
            IsLabelFolder(PathBelow(FolderOf(path), root_)));
  }

  void AddOther(std::string path, size_t& opened) {
    const bool is_config = HasExtension(path, ".yaml") ||
                           HasExtension(path, ".yml") ||
                           HasExtension(path, ".data");
    const bool is_json = HasExtension(path, ".json");
    if (IsShardName(NameOf(path))) {
      survey_.shards.push_back(std::move(path));
    } else if (IsNamesFile(path)) {
      survey_.names_files.push_back(std::move(path));
    } else if (!is_config && !is_json) {
      survey_.foreign.Update(RecogniseForeign(path, ""));
    } else if (++opened <= kMaxOpened || !coco_.empty()) {
      const std::string head = ReadHead(view_, path);
      if (is_config) {
        AddConfig(std::move(path), head);
      } else if (IsCoco(path, head)) {
        coco_[RankOfTask(path)].push_back(std::move(path));
      } else {
        survey_.foreign.Update(RecogniseForeign(path, head));
      }
    }
  }

  void AddConfig(std::string path, std::string_view head) {
    const std::string name = LowerCase(NameOf(path));
    const bool has_classes =
        HasKey(head, "names") || HasKey(head, "nc") || HasKey(head, "classes");
    if (name == "data.yaml" || name == "data.yml" || name == "obj.data" ||
        HasKey(head, "names") || (has_classes && HasKey(head, "train"))) {
      survey_.configs.push_back(std::move(path));
    }
  }

  const FileView& view_;
  const std::string& root_;
  Survey survey_;
  std::vector<Batch> batches_;
  std::map<int, Paths> coco_;  // By RankOfTask.
};

}  // namespace

absl::StatusOr<Survey> SurveyFolder(Folders& folders, const std::string& root) {
  ASSIGN_OR_RETURN(Paths files, folders.Walk(root));
  Surveyor surveyor(folders.view(), root);
  for (auto first = files.begin(); first != files.end();) {
    const auto last = std::find_if(first, files.end(), [&](const auto& path) {
      return FolderOf(path) != FolderOf(*first);
    });
    surveyor.AddFolder({first, last});
    first = last;
  }
  return surveyor.Finish();
}

bool IsNamesFile(std::string_view path) {
  constexpr std::array<std::string_view, 8> kNames = {
      "classes.txt",    "labels.txt",     "labelmap.txt",    "names.txt",
      "class_list.txt", "label_list.txt", "class_names.txt", "_darknet.labels"};
  return HasExtension(path, ".names") ||
         std::ranges::contains(kNames, LowerCase(NameOf(path)));
}

bool IsLoneLabel(const FileView& view, const std::string& path) {
  const bool is_xml = HasExtension(path, ".xml");
  // Opening them all would double the work for labels without their images.
  if (MeaningOf(NameOf(FolderOf(path))).holds_labels ||
      MeaningOf(NameOf(FolderOf(FolderOf(path)))).holds_labels) {
    if (is_xml || !IsCompanion(path)) return true;
  }
  const std::string head = ReadHead(view, path);
  if (is_xml) return LowerCase(head).contains("<annotation");
  const RowKind kind = KindOfRows(head);
  if (kind == RowKind::kNone) return !IsCompanion(path);
  return kind != RowKind::kOther;
}

absl::Status RecogniseForeign(const std::string& path, std::string_view head) {
  const auto refuse = [&](std::string_view what, std::string_view hint) {
    return WithHint(BadInput({path}, "{}, which dskit does not read", what),
                    hint);
  };
  const auto is = [&](std::string_view extension) {
    return HasExtension(path, extension);
  };
  constexpr std::string_view kExport =
      "export the labels again as COCO, YOLO or PASCAL VOC";
  if (std::ranges::any_of(std::array{".zip", ".tar", ".tgz", ".gz", ".xz",
                                     ".bz2", ".7z", ".rar"},
                          is)) {
    return refuse("an archive", "unpack it, and name the unpacked folder");
  }
  if (is(".csv") || is(".tsv")) return refuse("a table", kExport);
  if (is(".xml") && head.contains("<annotations") &&
      !head.contains("<bndbox")) {
    return refuse("CVAT's own XML",
                  "in CVAT, export as \"COCO 1.0\" or \"PASCAL VOC 1.1\"");
  }
  if (is(".xml") && (head.contains("<imagesize") || head.contains("LabelMe")) &&
      !head.contains("<size")) {
    return refuse("LabelMe's XML",
                  "convert it to COCO, for instance with Datumaro");
  }
  if (is(".json") && head.contains("\"shapes\"")) {
    return refuse("LabelMe's JSON",
                  "convert the folder to COCO, for instance with labelme2coco");
  }
  if (is(".json") && Trim(head).starts_with('[')) {
    if (head.contains("\"image_id\"")) {
      return refuse("a list of COCO results",
                    "name the annotation file that it was made for");
    }
    if (head.contains("\"annotations\"")) {
      return refuse(head.contains("\"result\"") ? "Label Studio's JSON"
                                                : "CreateML's JSON",
                    kExport);
    }
  }
  if (is(".json") && head.contains("\"regions\"")) {
    return refuse("the JSON of VIA or VoTT", kExport);
  }
  if (is(".txt") && KindOfRows(head) == RowKind::kNameAndBox) {
    return refuse("rows of a name and a box of unknown convention",
                  "write KITTI rows: class 0 0 0 left top right bottom");
  }
  return absl::OkStatus();
}

}  // namespace ds
