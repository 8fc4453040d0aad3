// One text file of a small dataset that lies in memory. The dataset is opened
// as the programs would open it, and then edited and written.
#include <algorithm>
#include <map>

#include "base/folders.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"
#include "formats/labels/label_writer.h"
#include "formats/open_dataset.h"
#include "tests/fuzz/edits.h"
#include "tests/fuzz/target.h"

namespace ds {
namespace {

using Files = std::map<std::string, std::string>;

constexpr char kRoot[] = "/set";

class MemoryView : public FileView {
 public:
  explicit MemoryView(const Files& files) {
    for (const auto& [name, bytes] : files)
      files_[JoinPath(kRoot, name)] = bytes;
  }

  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) const override {
    std::vector<FolderEntry> entries;
    for (const auto& [path, bytes] : files_) {
      if (path == folder || !IsWithin(path, folder)) continue;
      const auto parts = PartsOf(PathBelow(path, folder));
      if (!entries.empty() && entries.back().name == parts[0]) continue;
      entries.push_back({std::string(parts[0]), parts.size() > 1});
    }
    if (entries.empty()) return absl::NotFoundError("no such folder");
    return entries;
  }

  absl::StatusOr<std::string> Read(const std::string& path,
                                   int64_t max_bytes) const override {
    const auto found = files_.find(path);
    if (found == files_.end()) return absl::NotFoundError("no such file");
    return found->second.substr(0, max_bytes);
  }

  std::string Text(const std::string& path) const {
    return DecodeText(Read(path, kWholeFile).value_or("")).value_or("");
  }

 private:
  Files files_;
};

constexpr char kYolo[] = R"(0 0.5 0.5 0.2 0.2
1.0 .25 3e-1 +0.1 0.2 0.9
1 0.1 0.2 0.3 0.25 0.2 0.4
0 0.2 0.3 0.2 0.2 0.15 0.25 2 0 0 0
1;0,5;0,5;0,25;0,25
10 20 30 20 30 40 10 40 car 0
)";

constexpr char kKitti[] = R"(car 0.5 1 -1.5 10 20 30 40 1 2 3 4 5 6 7 0.75
# A comment.
traffic light 0 0 0 1 2 3 4 0 0 0 0 0 0 0
DontCare -1 -1 -10 5 5 9 9 -1 -1 -1 -1000 -1000 -1000 -10
"van",0,0,0,10,20,30,40
)";

constexpr char kVoc[] = R"(<?xml version="1.0" encoding="ISO-8859-1"?>
<annotation verified="yes"><filename>b.png</filename><!-- R & D -->
  <size><width>64</width><height>48</height></size>
  <object><name>a&amp;b</name><difficult>true</difficult><score>.5</score>
    <bndbox><xmin>1,5</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>
    <part><name>hand</name></part></object>
  <object><name><![CDATA[car]]></name><polygon><x1>1</x1><y1>2</y1>
    <pt><x>9</x><y>8</y></pt></polygon></object>
</annotation>
)";

constexpr char kCoco[] = R"({"info": {"a": [null]},
"images": [{"id": 1, "file_name": "a.jpg", "width": 64, "height": 48},
           {"id": "b", "coco_url": "x\/b.jpg"}],
"annotations": [
  {"id": 0, "image_id": 1, "category_id": 3, "bbox": [1, 2.5, "3", 4e0],
   "area": 9, "iscrowd": 0, "score": 0.5, "difficult": true},
  {"image_id": "b", "category_id": 3.0, "segmentation": [[1, 2, 9, 8, 4, 6]]},
  {"id": 2, "image_id": 1, "category_id": 4, "bbox": [1, 1, 5, 5],
   "iscrowd": 1, "segmentation": {"counts": "a]"}}],
"categories": [{"id": 0, "name": "all", "supercategory": "none"},
  {"id": 3, "name": "c\u00e4r", "supercategory": "all"},
  {"id": 4, "name": "DontCare"}]})";

constexpr char kYaml[] = R"(path: .
train: &both [images, "one.txt"]
val: ../images  # As Roboflow writes it.
nc: 2
kpt_shape: [2, 3]
names: {0: car, '1': null}
download: |
  exit 1
)";

constexpr char kObjData[] =
    "classes = 2\r\ntrain = data/one.txt # A list.\r\nnames = "
    "\"classes.txt\"\r\n";

constexpr char kRow[] = "0 0.5 0.5 0.2 0.2\n";

// The file that the input stands for, and what lies beside it and two images.
struct Scene {
  std::string file;
  std::string seed;
  Files others;
};

const std::vector<Scene>& Scenes() {
  using std::string_literals::operator""s;
  const std::pair<std::string, std::string> names = {"classes.txt", "car\nvan"};
  const std::pair<std::string, std::string> row = {"labels/a.txt", kRow};
  const std::pair<std::string, std::string> list = {"one.txt", "images/a.jpg"};
  static const std::vector<Scene> scenes = {
      {"labels/a.txt", kYolo, Files{names}},
      {"labels/a.txt", kKitti, Files()},
      {"labels/a.xml", kVoc, Files()},
      {"annotations.json", kCoco, Files()},
      {"data.yaml", kYaml, Files{row, list}},
      {"obj.data", kObjData, Files{row, list, names}},
      {"one.txt", "\"images\\a.jpg\",\n# Both.\n./Images/b.png\n",
       Files{row, names, {"obj.data", kObjData}}},
      {"ImageSets/Main/val.txt", "a\r\nx/b.jpg\r\n", Files{row, names}},
      {"classes.txt", "\xFF\xFEx\0\n\0y\0"s, Files{row}},
      {"labelmap.txt", "# label:color\nbackground:0\ncar:1\n", Files{row}},
  };
  return scenes;
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const Scene& scene : Scenes()) {
    seeds.push_back(static_cast<char>(seeds.size()) + scene.seed);
  }
  return seeds;
}

MemoryView ViewOf(const Scene& scene, std::string_view bytes) {
  Files files = scene.others;
  files["images/a.jpg"] = files["images/b.jpg"] = "";
  files[scene.file] = bytes;
  return MemoryView(files);
}

absl::StatusOr<Dataset> Open(const MemoryView& view) {
  return OpenDataset(kRoot, {.probe = Probe::kNone, .files = &view});
}

void CheckProblem(const Problem& problem, const Dataset& dataset,
                  const MemoryView& view) {
  DS_CHECK(!problem.status.ok());
  DS_CHECK(problem.sample < std::ssize(dataset.samples));
  if (problem.mend.empty()) return;
  CheckAndApply(view.Text(problem.mend[0].path), problem.mend);
}

void EditSample(const Sample& sample, Format format, const std::string& text) {
  // Each edit parses the object's text again.
  constexpr size_t kEdited = 4;
  CheckWithin(text, sample.size_source);
  CheckAndApply(text, RewriteSize(format, sample, text, {640, 480}));
  for (size_t i = 0; i < sample.objects.size(); ++i) {
    const Object& object = sample.objects[i];
    CheckWithin(text, object.source);
    if (i >= kEdited) continue;
    CheckAndApply(text, RewriteBox(format, sample, object, text, {1, 2, 3, 4}));
    CheckAndApply(text, RewriteClass(format, sample, object, text, "1"));
  }
}

void EditFile(const Dataset& dataset, const std::string& path,
              const std::string& text) {
  if (dataset.format == Format::kVoc) {
    CheckAndApply(text, RewriteVocFileName(path, text, "a.jpg"));
  }
  if (dataset.format != Format::kCoco) return;
  CheckAndApply(text, CompleteCocoAnnotations(dataset, path, text));
  CheckAndApply(text, RenumberCocoAnnotations(path, text));
  CheckAndApply(text,
                RenumberCocoCategories(path, text, dataset.class_lists.at(0)));
}

// Only YOLO's ids may lie outside the classes.
void WriteSample(Sample sample, const Dataset& dataset) {
  const size_t strays =
      std::erase_if(sample.objects, [&](const Object& object) {
        if (object.label == Object::kNoClass) return !object.ignore;
        return object.label < 0 || object.label >= std::ssize(dataset.classes);
      });
  DS_CHECK(strays == 0 || dataset.format == Format::kYolo);
  sample.declared_size = Size{640, 480};
  const std::string rows = KittiLabels(sample, dataset.classes);
  DS_CHECK(std::ranges::count(rows, '\n') == std::ssize(sample.objects));
  YoloLabels(sample);
  VocLabels(sample, dataset.classes, sample.name);
}

std::vector<Span> ObjectsIn(const std::string& path, const Dataset& dataset) {
  std::vector<Span> spans;
  for (const Sample& sample : dataset.samples) {
    if (sample.label_path != path) continue;
    for (const Object& object : sample.objects) spans.push_back(object.source);
  }
  return spans;
}

void CheckThatRemovingAllLeavesNone(const Scene& scene, const Dataset& dataset,
                                    const std::string& text) {
  const std::string path = JoinPath(kRoot, scene.file);
  const std::vector<TextEdit> edits =
      RemoveSpans(dataset.format, path, text, ObjectsIn(path, dataset));
  if (edits.empty()) return;
  const absl::StatusOr<Dataset> emptied =
      Open(ViewOf(scene, CheckAndApply(text, edits)));
  if (!emptied.ok() || emptied->format != dataset.format) return;
  DS_CHECK(ObjectsIn(path, *emptied).empty());
}

absl::Status Read(std::string_view bytes) {
  if (bytes.empty()) return BadInput({}, "no byte picks a file");
  const Scene& scene =
      Scenes()[static_cast<unsigned char>(bytes[0]) % Scenes().size()];
  const MemoryView view = ViewOf(scene, bytes.substr(1));
  ASSIGN_OR_RETURN(const Dataset dataset, Open(view));
  const std::string path = JoinPath(kRoot, scene.file);
  const std::string text = view.Text(path);

  absl::Status fault;
  for (const Problem& problem : dataset.problems) {
    CheckProblem(problem, dataset, view);
    if (!problem.understood) fault.Update(problem.status);
  }
  for (const ClassList& list : dataset.class_lists) {
    if (list.path != path) continue;
    for (const auto& entry : list.entries) CheckWithin(text, entry.source);
  }
  for (const Sample& sample : dataset.samples) {
    if (sample.label_path == path) EditSample(sample, dataset.format, text);
    WriteSample(sample, dataset);
  }
  EditFile(dataset, path, text);
  if (fault.ok()) CheckThatRemovingAllLeavesNone(scene, dataset, text);
  return fault;
}

}  // namespace

extern const FuzzTarget kLabelsTarget = {"labels", Seeds, Read};

}  // namespace ds
