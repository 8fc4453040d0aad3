// Datasets that a data.yaml or an obj.data describes.
#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/label_file.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/labels/layout/opening.h"
#include "formats/labels/layout/path_repair.h"
#include "formats/labels/yolo_config.h"

namespace ds {
namespace {

using Paths = std::vector<std::string>;

class YoloLayout {
 public:
  YoloLayout(const std::string& path, Opening& opening)
      : opening_(opening),
        dataset_(opening.dataset),
        folders_(opening.folders),
        file_(folders_.view(), path, kMaxConfigBytes),
        is_darknet_(HasExtension(path, ".data")),
        config_(is_darknet_ ? ParseObjData(file_) : ParseDataYaml(file_)),
        home_(FolderOf(path)),
        root_(home_) {}

  absl::StatusOr<bool> LayOut(const Survey& survey) {
    const bool gives_names =
        dataset_.class_lists.empty() && !opening_.has_classes;
    opening_.AddIndexFile(file_.path());
    opening_.has_classes |= file_.has_problems() && config_.sources.empty();
    opening_.pose_values = config_.pose_values;
    if (gives_names) ReadClasses();
    const bool names_images = !config_.sources.empty() &&
                              opening_.options.images.empty() &&
                              opening_.options.labels.empty();
    if (names_images && FindRoot()) {
      for (const std::string_view split :
           {kTrainSplit, kValSplit, kTestSplit}) {
        for (const YoloIndex::Source& source : config_.sources) {
          if (source.split == split) RETURN_IF_ERROR(AddSource(source));
        }
      }
      RETURN_IF_ERROR(FindLabels(survey));
    }
    file_.MoveProblemsTo(dataset_.problems);
    return names_images;
  }

 private:
  // Ultralytics starts at the dataset's root; older trainers, like Darknet,
  // wherever they are run.
  FoundPath Find(std::string_view written, const PathFinder::Exists& exists) {
    const auto anywhere = [&] {
      return PathFinder(folders_, DarknetStarts(home_), exists).Find(written);
    };
    if (is_darknet_) return anywhere();
    FoundPath found = PathFinder(folders_, {root_}, exists).Find(written);
    if (found.kind != FoundPath::kMissing) return found;
    const FoundPath elsewhere = anywhere();
    return elsewhere.kind == FoundPath::kAsWritten ? elsewhere : found;
  }

  // Labels count as their images, which may not have been checked out.
  FoundPath FindSource(std::string_view written) {
    return Find(written, [&](const std::string& path) {
      const std::string labels = BesideImages(path, "labels");
      return folders_.IsFile(path) || folders_.IsFolder(path) ||
             (!labels.empty() && folders_.IsFolder(labels));
    });
  }

  void ReadClasses() {
    if (!config_.names.entries.empty()) {
      dataset_.class_lists.push_back(std::move(config_.names));
      opening_.has_classes = true;
    } else if (config_.names_file) {
      const auto& [text, part] = *config_.names_file;
      const FoundPath found = Find(
          text, [&](const std::string& path) { return folders_.IsFile(path); });
      if (found.kind != FoundPath::kMissing) {
        ReadNames(found.path, opening_);
      } else if (!is_darknet_ && !IsNamesFile(text)) {
        file_.Report(part, {"label-parse-error", "expected a list of names",
                            "write: names: [cat, dog]"});
      }
      if (is_darknet_ || IsNamesFile(text))
        ReportPath(file_, part, text, found);
      opening_.has_classes = true;
    }
    if (config_.count) CheckCount(*config_.count);
  }

  void CheckCount(const YoloIndex::Value& value) {
    const double count = ParseNumber(value.text).value_or(-1);
    if (dataset_.class_lists.empty()) {
      if (count < 1 || count > kMaxClasses) return;
      for (int id = 0; id < count; ++id) {
        dataset_.classes.push_back(std::to_string(id));
      }
      opening_.has_classes = true;
      return;
    }
    const size_t names = dataset_.class_lists[0].entries.size();
    if (count == names) return;
    file_.ReportMended(
        value.part,
        {"class-count-mismatch",
         fmt::format("the count of classes is {}, but there {} {}",
                     Quoted(value.text), names == 1 ? "is" : "are",
                     Counted(names, "name"))},
        file_.Replace(value.part, std::to_string(names)));
  }

  // Follows `path:`. False if that leads nowhere.
  bool FindRoot() {
    if (!config_.root || config_.root->text.empty()) return true;
    const auto& [text, part] = *config_.root;
    const std::string above = NormalPath(JoinPath(home_, ".."));
    // A relative one usually starts at Ultralytics' folder of datasets.
    const FoundPath found =
        PathFinder(
            folders_,
            {home_, above, JoinPath(home_, "datasets"),
             JoinPath(above, "datasets"), ""},
            [&](const std::string& path) { return folders_.IsFolder(path); })
            .Find(text);
    const bool is_here = found.kind != FoundPath::kMissing &&
                         RealPath(found.path) == RealPath(home_);
    if (found.kind == FoundPath::kAsWritten ||
        (is_here && text.starts_with("../datasets/"))) {
      if (!is_here) root_ = found.path;
      return true;
    }
    if (FindSource(config_.sources[0].path.text).kind == FoundPath::kMissing) {
      ReportPath(file_, part, text, found);
      root_ = found.path;
      return found.kind != FoundPath::kMissing;
    }
    Problem& problem =
        *ReportPath(file_, part, text, {FoundPath::kGuessed, home_, "."});
    problem.status = WithHint(problem.status,
                              "remove `path`: the data lies beside this file");
    const std::string_view text_before =
        file_.text().substr(0, file_.SpanOf(part).offset);
    std::string_view rest =
        file_.text().substr(text_before.find_last_of("\r\n") + 1);
    problem.mend.clear();
    if (rest.starts_with("path")) {
      problem.mend = {
          RemoveLine(file_.path(), file_.text(), file_.SpanOf(TakeLine(rest)))};
    }
    return true;
  }

  absl::Status AddSource(const YoloIndex::Source& source) {
    const auto& [text, part] = source.path;
    const FoundPath found = FindSource(text);
    if (Problem* problem = ReportPath(file_, part, text, found)) {
      // Training can do without these, and Roboflow names a test split even
      // where it exports none.
      problem->understood |= source.split != kTrainSplit;
      problem->minor =
          source.split == kTestSplit && found.kind == FoundPath::kMissing;
      file_.MoveProblemsTo(dataset_.problems);
    }
    if (found.kind == FoundPath::kMissing ||
        !added_.emplace(source.split, found.path).second) {
      return absl::OkStatus();
    }
    const std::string_view folder = SplitFolderIn(PathBelow(found.path, root_));
    opening_.AddSplit(source.split,
                      SplitOf(folder) == source.split ? folder : source.key);
    if (!folders_.IsFile(found.path))
      return AddFolder(found.path, source.split);
    AddList(found.path, source.split);
    return absl::OkStatus();
  }

  absl::Status AddFolder(const std::string& folder, std::string_view split) {
    const std::string labels = LabelFolderOf(folder);
    if (labels != folder) {
      ASSIGN_OR_RETURN(const Paths files, folders_.Walk(labels));
      for (const std::string& path : files)
        AddLabelFolder(FolderOf(path), split);
    }
    if (!folders_.IsFolder(folder)) return absl::OkStatus();
    ASSIGN_OR_RETURN(Paths files, folders_.Walk(folder));
    for (std::string& path : files) {
      if (IsImageName(path)) {
        dataset_.samples.push_back(
            {.split = std::string(split), .image = {std::move(path)}});
      } else if (labels == folder && HasExtension(path, ".txt")) {
        AddLabelFolder(FolderOf(path), split);
      }
    }
    return absl::OkStatus();
  }

  void AddList(const std::string& path, std::string_view split) {
    TextFile list(folders_.view(), path, kMaxListBytes);
    const int index = opening_.AddIndexFile(path);
    Paths starts = DarknetStarts(FolderOf(path));
    starts.insert(starts.begin() + 1, {root_, home_});
    PathFinder finder(
        folders_, std::move(starts), [&](const std::string& image) {
          return folders_.IsFile(image) ||
                 folders_.IsFile(JoinPath(LabelFolderOf(FolderOf(image)),
                                          std::string(StemOf(image)) + ".txt"));
        });
    PathFinder namesakes(folders_, {""}, [&](const std::string& image) {
      return folders_.IsFile(image);
    });
    StringSet seen;
    const std::vector<std::string_view> entries = EntriesOf(list);
    for (const std::string_view entry : entries) {
      FoundPath found = finder.FindImage(entry);
      if (found.kind == FoundPath::kMissing) {
        ReportDeadEntry(list, entry);
        continue;
      }
      // Only its label was found: the image may have another extension.
      if (!folders_.IsFile(found.path) &&
          folders_.IsFolder(FolderOf(found.path))) {
        const FoundPath other = namesakes.FindImage(found.path);
        if (other.kind != FoundPath::kMissing) {
          found = {FoundPath::kGuessed, other.path,
                   std::string(PathBelow(other.path, FolderOf(path)))};
        }
      }
      ReportPath(list, entry, entry, found);
      if (!seen.insert(found.path).second) continue;
      dataset_.samples.push_back({.split = std::string(split),
                                  .image = {std::move(found.path)},
                                  .listed_in = index,
                                  .listed_at = list.SpanOf(entry)});
    }
    if (seen.empty() && !entries.empty()) {
      // Not the images are missing, but their whole folder.
      list.ForgetProblems();
      ReportPath(list, entries[0], entries[0],
                 {.path = finder.Find(entries[0]).path})
          ->count = entries.size();
    }
    list.MoveProblemsTo(dataset_.problems);
  }

  // Where trainers look for the labels of a folder of images.
  const std::string& LabelFolderOf(std::string_view images) {
    const auto known = label_folder_of_.find(images);
    if (known != label_folder_of_.end()) return known->second;
    std::string labels(images);
    for (const std::string_view name : {"labelTxt", "labels"}) {
      std::string beside = BesideImages(images, name);
      if (!beside.empty() && folders_.IsFolder(beside))
        labels = std::move(beside);
    }
    return label_folder_of_.emplace(images, std::move(labels)).first->second;
  }

  void AddLabelFolder(std::string_view folder, std::string_view split) {
    if (!label_folders_.contains(folder)) label_folders_.emplace(folder, split);
  }

  // Samples with no split, for the images that lie among the listed ones.
  void AddUnlistedImages(const Survey& survey) {
    absl::flat_hash_set<std::string_view, StringHash> listed;
    std::set<std::string, std::less<>> image_folders;
    for (const Sample& sample : dataset_.samples) {
      listed.insert(sample.image.path);
      const std::string_view folder = FolderOf(sample.image.path);
      if (!image_folders.contains(folder)) image_folders.emplace(folder);
    }
    for (const std::string& image : survey.images) {
      const std::string_view folder = FolderOf(image);
      if (!image_folders.contains(folder) && LabelFolderOf(folder) != folder) {
        image_folders.emplace(folder);
      }
    }
    Paths others;
    for (const std::string& folder : image_folders) {
      AddLabelFolder(LabelFolderOf(folder), "");
      for (std::string& path : folders_.FilesIn(folder)) {
        if (IsImageName(path) && !listed.contains(path)) {
          others.push_back(std::move(path));
        }
      }
    }
    for (std::string& path : others) {
      dataset_.samples.push_back({.image = {std::move(path)}});
    }
  }

  absl::Status FindLabels(const Survey& survey) {
    AddUnlistedImages(survey);
    Paths labels;
    for (const auto& [folder, split] : label_folders_) {
      for (std::string& path : folders_.FilesIn(folder)) {
        if (IsNamesFile(path)) ReadNames(path, opening_);
        if (HasExtension(path, ".txt")) labels.push_back(std::move(path));
      }
    }
    RETURN_IF_ERROR(opening_.Pair(std::move(labels)));
    const auto is_labelled = [](const Sample& s) {
      return !s.label_path.empty();
    };
    if (!dataset_.samples.empty() &&
        std::ranges::none_of(dataset_.samples, is_labelled)) {
      RETURN_IF_ERROR(FindLabelsNearby());
    }
    opening_.Unlist([](const Sample& sample) { return sample.split.empty(); });
    if (dataset_.samples.empty()) {
      opening_.AdoptStrayLabels();
      for (Sample& sample : dataset_.samples) {
        sample.split = label_folders_.find(FolderOf(sample.label_path))->second;
      }
    }
    opening_.SetAsideUnlabelledTest();
    opening_.NameSamples();
    for (Sample& sample : dataset_.samples) {
      if (sample.listed_in >= 0 && !folders_.IsFile(sample.image.path)) {
        sample.image.path.clear();
      }
    }
    return absl::OkStatus();
  }

  absl::Status FindLabelsNearby() {
    ASSIGN_OR_RETURN(Survey nearby, SurveyFolder(folders_, root_));
    RETURN_IF_ERROR(opening_.Pair(std::move(nearby.labels[Format::kYolo])));
    for (const Sample& sample : dataset_.samples) {
      if (sample.label_path.empty()) continue;
      const std::string expected =
          BesideImages(FolderOf(sample.image.path), "labels");
      dataset_.problems.push_back(
          {.rule = "labels-not-found",
           .status =
               WithHint(BadInput({std::string(FolderOf(sample.label_path))},
                                 "YOLO trainers do not look for labels here"),
                        expected.empty() ? "move the labels beside their images"
                                         : "move the labels to " + expected),
           .understood = true});
      break;
    }
    return absl::OkStatus();
  }

  Opening& opening_;
  Dataset& dataset_;
  Folders& folders_;
  TextFile file_;
  const bool is_darknet_;
  YoloIndex config_;
  const std::string home_;
  std::string root_;
  std::set<std::pair<std::string_view, std::string>> added_;
  StringMap<std::string> label_folder_of_;
  std::map<std::string, std::string_view, std::less<>> label_folders_;
};

}  // namespace

absl::StatusOr<bool> LayOutYolo(const std::string& config, const Survey& survey,
                                Opening& opening) {
  return YoloLayout(config, opening).LayOut(survey);
}

}  // namespace ds
