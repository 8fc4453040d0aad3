// Reads every sample's own label file, and settles what only all of them
// together can tell.
#include <algorithm>
#include <array>
#include <map>

#include "base/console.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/label_file.h"
#include "formats/labels/layout/opening.h"
#include "formats/labels/rows.h"

namespace ds {
namespace {

// What is kept of a file besides its sample, until all are read.
struct Remainder {
  std::vector<std::string> classes;  // That its labels count through.
  std::vector<Problem> problems;
  int pose_like_rows = 0;
  int joined_like_rows = 0;
};

void TakeFileName(std::string name, Sample& sample) {
  if (name.empty() || name == NameOf(sample.name)) return;
  if (!sample.image.path.empty()) {
    sample.declared_name = std::move(name);
  } else if (IsImageName(name) && StemOf(name) == NameOf(sample.name)) {
    sample.name += ExtensionOf(name);
  }
}

Remainder ReadOne(const Opening& opening, Sample& sample) {
  const Dataset& dataset = opening.dataset;
  TextFile file(opening.folders.view(), sample.label_path, kMaxLabelFileBytes);
  Labels labels = dataset.format == Format::kKitti ? ParseKitti(file)
                  : dataset.format == Format::kVoc
                      ? ParseVoc(file)
                      : ParseYolo(file, {opening.pose_values, dataset.classes});
  sample.objects = std::move(labels.objects);
  sample.objects.shrink_to_fit();
  sample.declared_size = labels.size;
  sample.size_source = labels.size_source;
  TakeFileName(std::move(labels.file_name), sample);
  Remainder remainder{std::vector<std::string>(labels.classes.size()),
                      {},
                      labels.pose_like_rows,
                      labels.joined_like_rows};
  for (const auto& [name, label] : labels.classes)
    remainder.classes[label] = name;
  file.MoveProblemsTo(remainder.problems);
  return remainder;
}

// The first list counts. One that goes on where it ends extends it, since
// labelImg saves only the classes that it has met so far.
void TakeDeclaredClasses(Dataset& dataset) {
  if (dataset.class_lists.empty()) return;
  const ClassList* longest = dataset.class_lists.data();
  for (const ClassList& list : dataset.class_lists) {
    const auto name = &ClassList::Entry::name;
    const bool extends =
        std::ranges::mismatch(longest->entries, list.entries, {}, name, name)
            .in1 == longest->entries.end();
    if (extends && NameOf(list.path) == NameOf(longest->path)) longest = &list;
  }
  dataset.classes.clear();
  for (const ClassList::Entry& entry : longest->entries) {
    if (dataset.format == Format::kKitti &&
        LowerCase(entry.name) == "dontcare") {
      continue;
    }
    dataset.classes.push_back(entry.name);
  }
}

// A names file that has none of the labels' names belongs to something else,
// such as a pretrained model.
void ForgetUnrelatedNames(const std::vector<Remainder>& remainders,
                          Dataset& dataset) {
  const StringSet declared(dataset.classes.begin(), dataset.classes.end());
  bool has_names = false;
  for (const Remainder& remainder : remainders) {
    for (const std::string& name : remainder.classes) {
      if (declared.contains(name)) return;
      has_names = true;
    }
  }
  if (!has_names) return;
  dataset.classes.clear();
  dataset.class_lists.clear();
}

// Declared classes come first, and then the others in alphabetical order.
void MergeClasses(const std::vector<Remainder>& remainders, Dataset& dataset) {
  StringMap<int> indices;
  std::erase_if(dataset.classes, [&](const std::string& name) {
    return !indices.emplace(name, indices.size()).second;
  });
  const size_t declared = dataset.classes.size();
  for (const Remainder& remainder : remainders) {
    for (const std::string& name : remainder.classes) {
      if (indices.try_emplace(name, 0).second) dataset.classes.push_back(name);
    }
  }
  std::sort(dataset.classes.begin() + declared, dataset.classes.end());
  for (size_t i = 0; i < dataset.classes.size(); ++i) {
    indices[dataset.classes[i]] = i;
  }
  for (size_t i = 0; i < remainders.size(); ++i) {
    for (Object& object : dataset.samples[i].objects) {
      if (object.label == Object::kNoClass) continue;
      object.label = indices.at(remainders[i].classes[object.label]);
    }
  }
}

// Official VOC counts pixels from 1, so a minimum below that shows a writer
// that counts from 0.
void SettleVocOrigin(std::optional<int> given, Dataset& dataset) {
  const auto touches_zero = [](const Object& object) {
    const auto& v = object.written.values;
    return (v[0] >= 0 && v[0] < 1) || (v[1] >= 0 && v[1] < 1);
  };
  const bool is_zero_based =
      given ? *given == 0
            : std::ranges::any_of(dataset.samples, [&](const Sample& sample) {
                return std::ranges::any_of(sample.objects, touches_zero);
              });
  if (is_zero_based) return;
  for (Sample& sample : dataset.samples) {
    for (Object& object : sample.objects) {
      object.written.convention = Convention::kOneBasedCorners;
    }
  }
}

void SettleYoloClasses(const Opening& opening, Dataset& dataset) {
  int largest = -1;
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) {
      if (object.label < kMaxClasses) largest = std::max(largest, object.label);
    }
  }
  if (!dataset.classes.empty()) {
    if (largest < std::ssize(dataset.classes) && !dataset.partly_read) return;
    // The count may be right, and the names too few.
    for (Problem& problem : dataset.problems) {
      if (problem.rule == "class-count-mismatch") problem.mend.clear();
    }
    return;
  }
  for (int id = 0; id <= largest; ++id) {
    dataset.classes.push_back(std::to_string(id));
  }
  if (opening.has_classes || largest < 0) return;
  dataset.problems.push_back(
      {.rule = "class-count-mismatch",
       .status = WithHint(
           BadInput({dataset.root.empty() ? "." : dataset.root},
                    "the classes have no names, so they go by their ids"),
           "add a classes.txt with one name a line, or give it with --names"),
       .understood = true});
}

// One row cannot tell a pose from a polygon, but few polygons pass for poses.
void QuestionPolygons(const std::vector<Remainder>& remainders,
                      Dataset& dataset) {
  constexpr int64_t kEnoughRows = 5;
  int64_t outlines = 0, pose_like = 0;
  Location first;
  for (size_t i = 0; i < remainders.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    outlines += std::ranges::count(sample.objects, true, &Object::outlined);
    if (sample.objects.empty()) continue;
    if (pose_like == 0 && remainders[i].pose_like_rows > 0) {
      first = {sample.label_path,
               static_cast<int>(sample.objects[0].source.line)};
    }
    pose_like += remainders[i].pose_like_rows;
  }
  if (pose_like < kEnoughRows || pose_like < 0.95 * outlines) return;
  dataset.problems.push_back(
      {.rule = "label-wrong-format",
       .status = WithHint(
           BadInput(first,
                    "these rows look like boxes with keypoints, but "
                    "could be polygons"),
           "for keypoints, add `kpt_shape: [POINTS, 2 or 3]` to data.yaml"),
       .count = static_cast<int>(pose_like)});
}

// Nor can one row tell a polygon from boxes that have lost their line ends. But
// where there are boxes, and not one outline is surely a polygon, it is likely.
void QuestionJoinedRows(const std::vector<Remainder>& remainders,
                        Dataset& dataset) {
  bool has_boxes = false;
  for (size_t i = 0; i < remainders.size(); ++i) {
    const std::vector<Object>& objects = dataset.samples[i].objects;
    const auto outlines = std::ranges::count(objects, true, &Object::outlined);
    if (outlines > remainders[i].joined_like_rows) return;
    has_boxes |= outlines < std::ssize(objects);
  }
  if (!has_boxes) return;
  for (size_t i = 0; i < remainders.size(); ++i) {
    Sample& sample = dataset.samples[i];
    const auto row = std::ranges::find(sample.objects, true, &Object::outlined);
    if (row == sample.objects.end()) continue;
    dataset.problems.push_back(
        {.rule = "label-field-count",
         .status = WithHint(
             BadInput({sample.label_path, static_cast<int>(row->source.line)},
                      "this row looks like boxes that have lost the line end "
                      "between them"),
             "put each object on a line of its own; if it is a polygon, repeat "
             "its first point at its end"),
         .sample = static_cast<int>(i),
         .count = remainders[i].joined_like_rows});
    std::erase_if(sample.objects,
                  [](const Object& object) { return object.outlined; });
  }
}

// Evaluation tools write a detection's score before its box. One row cannot
// show that, but read the usual way many such boxes leave the image.
void QuestionScores(Dataset& dataset) {
  int scored = 0, only_if_first = 0, only_if_last = 0;
  Location first;
  for (const Sample& sample : dataset.samples) {
    for (const Object& object : sample.objects) {
      if (!object.score) continue;
      const auto& v = object.written.values;
      const bool fits_if_last = IsYoloBoxInImage(v);
      const bool fits_if_first =
          IsYoloBoxInImage(std::array{v[1], v[2], v[3], *object.score});
      ++scored;
      only_if_last += fits_if_last && !fits_if_first;
      if (fits_if_first && !fits_if_last && only_if_first++ == 0) {
        first = {sample.label_path, static_cast<int>(object.source.line)};
      }
    }
  }
  if (only_if_first < std::max({3, scored / 10, 10 * only_if_last})) return;
  dataset.problems.push_back(
      {.rule = "label-wrong-format",
       .status = WithHint(
           BadInput(first, "these rows seem to have a score before the box"),
           "write: class x_center y_center width height score"),
       .count = scored});
}

// If most files fail and another format fits them, that is the one cause.
std::optional<Problem> FindWrongFormat(const std::vector<Remainder>& remainders,
                                       const Opening& opening) {
  const Dataset& dataset = opening.dataset;
  int failed = 0, read = 0;
  const Sample* example = nullptr;
  for (size_t i = 0; i < remainders.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    read += !sample.objects.empty();
    if (!sample.objects.empty() || remainders[i].problems.empty()) continue;
    if (failed++ == 0) example = &sample;
  }
  if (failed <= read) return std::nullopt;
  const std::string head =
      ReadHead(opening.folders.view(), example->label_path);
  const RowKind kind = KindOfRows(head);
  const Format fitting = head.contains("<annotation") ? Format::kVoc
                         : kind == RowKind::kKitti    ? Format::kKitti
                         : kind == RowKind::kYolo     ? Format::kYolo
                                                      : dataset.format;
  if (fitting == dataset.format) return std::nullopt;
  return Problem{
      .rule = "label-wrong-format",
      .status = WithHint(
          BadInput({example->label_path, 1}, "these are {} labels, not {}",
                   ToString(fitting), ToString(dataset.format)),
          opening.options.format
              ? fmt::format("read them with --from {0}, or with dsprep {0}2rec",
                            ToString(fitting))
              : fmt::format(
                    "convert them: dsprep convert SOURCE --from {} --to {} "
                    "-o OUTPUT",
                    ToString(fitting), ToString(dataset.format))),
      .count = failed};
}

}  // namespace

void ReadLabelFiles(Opening& opening) {
  Dataset& dataset = opening.dataset;
  const auto& wanted = opening.options.wanted;
  dataset.partly_read = wanted != nullptr;
  TakeDeclaredClasses(dataset);
  std::vector<Remainder> remainders(dataset.samples.size());
  Progress progress("Reading", std::ssize(remainders), "labels");
  ParallelFor(remainders.size(), [&](size_t i) {
    Sample& sample = dataset.samples[i];
    if (!sample.label_path.empty() && (!wanted || wanted(sample))) {
      remainders[i] = ReadOne(opening, sample);
    }
    progress.Advance();
  });
  if (std::optional<Problem> cause = FindWrongFormat(remainders, opening)) {
    dataset.problems.push_back(*std::move(cause));
    for (Remainder& remainder : remainders) remainder.problems.clear();
  }
  for (size_t i = 0; i < remainders.size(); ++i) {
    for (Problem& problem : remainders[i].problems) {
      problem.sample = i;
      dataset.problems.push_back(std::move(problem));
    }
  }
  if (dataset.format == Format::kYolo) {
    SettleYoloClasses(opening, dataset);
    QuestionPolygons(remainders, dataset);
    QuestionJoinedRows(remainders, dataset);
    QuestionScores(dataset);
  } else {
    if (opening.options.names.empty())
      ForgetUnrelatedNames(remainders, dataset);
    MergeClasses(remainders, dataset);
  }
  if (dataset.format == Format::kVoc) {
    SettleVocOrigin(opening.options.voc_origin, dataset);
  }
}

}  // namespace ds
