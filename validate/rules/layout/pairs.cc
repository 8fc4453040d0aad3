// Images and label files that lack their partner.
#include <algorithm>
#include <map>
#include <set>

#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/text_file.h"
#include "validate/rules/common.h"

namespace ds {

extern const Rule kLabelsNotFound;

namespace {

using Samples = std::vector<const Sample*>;

constexpr size_t kExamples = 3;

Location RootOf(const Dataset& dataset) {
  return {dataset.root.empty() ? "." : dataset.root};
}

// One finding for many files, at the first, with a few more as examples.
Finding& ReportFiles(Reporter report, const std::vector<std::string>& paths,
                     std::string_view what, std::string_view fault) {
  Finding& finding = paths.size() == 1
                         ? report.At({paths[0]}, "this {} is {}", what, fault)
                         : report.At({paths[0]}, "{} are {}",
                                     Counted(paths.size(), what), fault);
  for (size_t i = 1; i < std::min(paths.size(), kExamples); ++i) {
    finding.Also(Location{paths[i]}, "another");
  }
  return finding.Count(paths.size());
}

void CheckEmpty(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  const auto has_box = [](const Sample& sample) {
    return !std::ranges::all_of(sample.objects, &Object::ignore);
  };
  // What could not be read is the cause, and has a finding of its own.
  if (dataset.partly_read || std::ranges::any_of(dataset.samples, has_box) ||
      !std::ranges::all_of(dataset.problems, &Problem::understood)) {
    return;
  }
  if (dataset.samples.empty()) {
    report.At(RootOf(dataset), "there are no images in this {} dataset",
              ToString(dataset.format));
  } else {
    report.At(RootOf(dataset), "there is not one box in {}",
              Counted(dataset.samples.size(), "image"));
  }
}

// Each goes where the label of a labelled image in the same folder lies.
std::vector<std::string> EmptyLabelsFor(const Samples& samples,
                                        const Dataset& dataset) {
  std::map<std::string_view, std::string_view> label_folders;
  for (const Sample& sample : dataset.samples) {
    if (sample.label_path.empty()) continue;
    label_folders.emplace(FolderOf(sample.image.path),
                          FolderOf(sample.label_path));
  }
  std::vector<std::string> paths;
  for (const Sample* sample : samples) {
    const auto folder = label_folders.find(FolderOf(sample->image.path));
    if (folder == label_folders.end()) continue;
    paths.push_back(JoinPath(folder->second, StemOf(sample->image.path)) +
                    ".txt");
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

void ReportNoPairs(const Dataset& dataset, const Samples& unlabelled,
                   Reporter report) {
  const std::string& image = unlabelled[0]->image.path;
  Finding& finding = report.At({std::string(FolderOf(image))},
                               "no label file was found for {}",
                               Counted(unlabelled.size(), "image"));
  finding.Count(unlabelled.size());
  if (dataset.stray_labels.empty()) return;
  const std::string& label = dataset.stray_labels[0];
  finding.Also(Location{label}, "these labels have other names")
      .Hint(fmt::format("give each label file its image's name: {} does not "
                        "pair with {}",
                        Quoted(NameOf(label)), Quoted(NameOf(image))));
}

// The folders that no label was read from, by the stems of their label files.
StringMap<std::vector<std::string>> UnreadLabels(const Evidence& evidence) {
  const Dataset& dataset = evidence.dataset;
  StringSet read;
  for (const Sample& sample : dataset.samples) {
    if (!sample.label_path.empty()) read.emplace(FolderOf(sample.label_path));
  }
  const std::string_view extension =
      dataset.format == Format::kVoc ? ".xml" : ".txt";
  const auto files = Folders(*evidence.context.files).Walk(dataset.root);
  StringMap<std::vector<std::string>> folders;
  if (!files.ok()) return folders;
  for (const std::string& file : *files) {
    if (ExtensionOf(file) != extension || read.contains(FolderOf(file)))
      continue;
    folders[std::string(StemOf(file))].emplace_back(FolderOf(file));
  }
  return folders;
}

// Reports the image folders whose labels all lie in a folder that is not read,
// as when one split's is misnamed, and takes their images from `unlabelled`.
void ReportMisplaced(const Evidence& evidence, Samples& unlabelled,
                     Reporter report) {
  std::map<std::string_view, Samples> bare;
  for (const Sample* sample : unlabelled)
    bare[FolderOf(sample->image.path)].push_back(sample);
  for (const Sample& sample : evidence.dataset.samples) {
    if (!sample.label_path.empty()) bare.erase(FolderOf(sample.image.path));
  }
  if (bare.empty()) return;
  const auto unread = UnreadLabels(evidence);
  std::set<std::string_view> explained;
  for (const auto& [folder, samples] : bare) {
    std::map<std::string_view, size_t> matches;
    for (const Sample* sample : samples) {
      const auto found = unread.find(StemOf(sample->image.path));
      if (found == unread.end()) continue;
      for (const std::string& other : found->second) ++matches[other];
    }
    const auto best = std::ranges::max_element(
        matches, {}, [](const auto& match) { return match.second; });
    if (best == matches.end() || 2 * best->second <= samples.size()) continue;
    report
        .At({std::string(best->first)},
            "the labels of {} in {} lie here, where they are not looked for",
            Counted(best->second, "image"), folder)
        .Count(best->second)
        .Hint("name and place this folder like those of the other labels");
    explained.insert(folder);
  }
  std::erase_if(unlabelled, [&](const Sample* sample) {
    return explained.contains(FolderOf(sample->image.path));
  });
}

void CheckLabels(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  Samples unlabelled = SamplesWhere(
      dataset, [](const Sample& s) { return s.label_path.empty(); });
  if (unlabelled.empty()) return;
  const bool has_strays = 2 * dataset.stray_labels.size() > unlabelled.size();
  if (unlabelled.size() == dataset.samples.size() ||
      (10 * unlabelled.size() > 9 * dataset.samples.size() && has_strays)) {
    ReportNoPairs(dataset, unlabelled, report.As(kLabelsNotFound));
    return;
  }
  ReportMisplaced(evidence, unlabelled, report.As(kLabelsNotFound));
  if (unlabelled.empty()) return;
  const double share = 1.0 * unlabelled.size() / dataset.samples.size();
  Finding& finding = report.At(
      {unlabelled[0]->image.path}, "{} of {} ({:.3g}%) {} no label file",
      WithCommas(unlabelled.size()), Counted(dataset.samples.size(), "image"),
      100 * share, unlabelled.size() == 1 ? "has" : "have");
  finding.Count(unlabelled.size());
  for (size_t i = 0; i < unlabelled.size(); ++i) {
    finding.Spoils(*unlabelled[i]);
    if (i > 0 && i < kExamples) finding.Also(*unlabelled[i], "another");
  }
  if (dataset.format == Format::kKitti) finding.Grade(Severity::kError);
  // Ultralytics advises up to a tenth of background images.
  if (dataset.format == Format::kYolo && share <= 0.1) {
    finding.Grade(Severity::kNote);
  }
  if (share > 0.2) {
    finding.Does(Effect::kStop)
        .Hint(
            "label them, or tell dsprep and dstrain what they are with "
            "--unlabelled background|skip");
  }
  if (dataset.format == Format::kVoc) return;
  std::vector<std::string> files = EmptyLabelsFor(unlabelled, dataset);
  if (files.empty()) return;
  finding.Offer({.empty_files = std::move(files), .rests_on_absence = true});
}

// Removes the samples' entries from the lists or COCO files that name them.
std::vector<TextEdit> DropEntries(const Evidence& evidence,
                                  const Samples& samples) {
  const Dataset& dataset = evidence.dataset;
  std::map<int, std::vector<Span>> spans;
  for (const Sample* sample : samples) {
    std::vector<Span>& in_file = spans[sample->listed_in];
    in_file.push_back(sample->listed_at);
    if (dataset.format != Format::kCoco) continue;
    for (const Object& object : sample->objects)
      in_file.push_back(object.source);
  }
  std::vector<TextEdit> edits;
  for (auto& [index, in_file] : spans) {
    const std::string& path = dataset.index_files[index];
    std::ranges::move(RemoveSpans(dataset.format, path, evidence.Text(path),
                                  std::move(in_file)),
                      std::back_inserter(edits));
  }
  return edits;
}

void CheckImages(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  if (!dataset.stray_labels.empty()) {
    ReportFiles(report, dataset.stray_labels, "label file", "without an image")
        .Grade(Severity::kWarning)
        .Does(Effect::kReport)
        .Hint("restore the image, or remove its label file");
  }
  if (!evidence.context.needs_images || dataset.format == Format::kRecords)
    return;
  const Samples lost = SamplesWhere(
      dataset, [](const Sample& s) { return s.image.path.empty(); });
  if (lost.empty()) return;
  if (lost.size() == dataset.samples.size()) {
    report
        .At(RootOf(dataset), "there are labels for {}, but no images",
            Counted(lost.size(), "image"))
        .Count(lost.size())
        .Hint(
            "put the images beside the labels, or name their folder with "
            "--images");
    return;
  }
  const auto place = [&](const Sample* sample) -> Location {
    if (sample->listed_in < 0) return {sample->label_path};
    return {dataset.index_files[sample->listed_in],
            static_cast<int>(sample->listed_at.line)};
  };
  Finding& finding = report.At(
      place(lost[0]), "the image {} is missing{}", Quoted(lost[0]->name),
      lost.size() == 1 ? ""
                       : ", and so are " + Counted(lost.size() - 1, "other"));
  finding.Count(lost.size()).Underline(lost[0]->listed_at);
  for (size_t i = 0; i < lost.size(); ++i) {
    finding.Spoils(*lost[i]);
    if (i > 0 && i < kExamples)
      finding.Also(place(lost[i]), Quoted(lost[i]->name));
  }
  // Where most are gone, the copy is at fault and not the entries.
  const auto is_listed = [](const Sample* s) { return s->listed_in >= 0; };
  if (2 * lost.size() > dataset.samples.size() ||
      !std::ranges::all_of(lost, is_listed)) {
    return;
  }
  finding.Offer(
      {.plan = [&evidence, lost] { return DropEntries(evidence, lost); },
       .removes_boxes = dataset.format == Format::kCoco,
       .rests_on_absence = true});
}

void JudgeDeadEntry(const Problem& /*problem*/, Finding& finding) {
  if (finding.fix) finding.fix->rests_on_absence = true;
}

void CheckUnlisted(const Evidence& evidence, Reporter& report) {
  const Dataset& dataset = evidence.dataset;
  // A path that leads nowhere was probably meant to take them.
  const bool has_dead_path =
      std::ranges::any_of(dataset.problems, [](const Problem& problem) {
        return problem.rule.starts_with("path-") && problem.mend.empty() &&
               !problem.minor;
      });
  if (!dataset.unlisted_labelled_images.empty() && !has_dead_path) {
    ReportFiles(report, dataset.unlisted_labelled_images, "labelled image",
                "in no split, and so left out");
  }
  if (!dataset.unlisted_images.empty()) {
    ReportFiles(report, dataset.unlisted_images, "image",
                "without labels and left out")
        .Grade(Severity::kNote)
        .Hint("label and list what belongs to the dataset");
  }
}

}  // namespace

extern const Rule kDatasetEmpty = {
    .name = "dataset-empty",
    .why =
        "There are no images, or no image has a box. Training would crash, "
        "or run with nothing to learn and nothing to measure.",
    .hint =
        "check that this is the right folder, and that the export holds boxes",
    .effect = Effect::kStop,
    .explains = "split-empty class-unused",
    .check_dataset = CheckEmpty,
};

extern const Rule kLabelsNotFound = {
    .name = "labels-not-found",
    .why =
        "The labels are not where a trainer looks for them, or are not named "
        "after their images. Every image then counts as background, and mAP "
        "stays 0.",
    .hint =
        "put the labels in a folder called labels, or name theirs with "
        "--labels",
    .effect = Effect::kStop,
    .explains = "dataset-empty image-missing split-empty class-unused",
};

extern const Rule kLabelMissing = {
    .name = "label-missing",
    .why =
        "An image has no label file. If labelling is unfinished or a copy "
        "lost files, its objects are learned as background. This is an error "
        "for KITTI, where TAO's converter crashes, and a note for up to a "
        "tenth of a YOLO set. Above a fifth, dsprep and dstrain stop.",
    .hint = "label them; a label file without objects marks a background image",
    .severity = Severity::kWarning,
    .effect = Effect::kMend,
    .unsafe_fix = "write empty label files, for KITTI and YOLO",
    .check_dataset = CheckLabels,
};

extern const Rule kImageMissing = {
    .name = "image-missing",
    .why =
        "A label file, a list's line or a COCO entry has outlived its image. "
        "A loader fails on it in mid-epoch, or its boxes go unused. A label "
        "file that nothing lists is only a warning.",
    .hint = "restore the image, or remove its entry",
    .effect = Effect::kStop,
    .unsafe_fix = "remove the entry from its list or COCO file",
    .check_dataset = CheckImages,
    .judge = JudgeDeadEntry,
};

extern const Rule kImageUnlisted = {
    .name = "image-unlisted",
    .why =
        "An image lies in the dataset's folders, but no split takes it, so "
        "it is not used. New images are easily left out of old lists. An "
        "image without labels is only a note.",
    .hint = "add them to a split's list",
    .severity = Severity::kWarning,
    .check_dataset = CheckUnlisted,
};

}  // namespace ds
