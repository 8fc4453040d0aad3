// The one in-memory model of a dataset. Every reader yields it; every writer,
// rule and loader takes it. It holds what the files say, faults included.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "formats/dataset/geometry.h"
#include "formats/image/header.h"

namespace ds {

// What the four numbers of a written box mean.
enum class Convention : uint8_t {
  kCorners,          // x_min y_min x_max y_max, in pixels: KITTI, records.
  kOneBasedCorners,  // The first and last pixel, counted from 1: official VOC.
  kCornerAndSize,    // x_min y_min width height, in pixels: COCO.
  kRelativeCenter,   // x y width height, as shares of the image: YOLO.
};

struct WrittenBox {
  std::array<float, 4> values = {};
  Convention convention = Convention::kCorners;

  static WrittenBox Of(const Box& box) {
    return {{box.x_min, box.y_min, box.x_max, box.y_max}};
  }

  // In pixels of an image of `size`, which only kRelativeCenter needs.
  Box In(Size size) const;
};

// A stretch of a file's text, as ReadTextFile returns it.
struct Span {
  uint32_t line = 0;  // From 1; 0 if the file has no lines.
  uint32_t offset = 0;
  uint32_t length = 0;
};

// KITTI's alpha, height, width, length, x, y, z and rotation_y.
using KittiPose = std::array<float, 8>;

struct Object {
  static constexpr int kNoClass = -1;

  // An index into Dataset::classes, or kNoClass for KITTI's DontCare. An id
  // that a YOLO file writes is kept, even if it is out of range.
  int label = 0;
  WrittenBox written;
  Span source;  // The whole row, element or JSON object in the label file.
  bool ignore = false;     // A region, not an object: DontCare, iscrowd.
  bool difficult = false;  // Neither a hit nor a miss when scoring.
  bool outlined = false;   // The file has a polygon or mask that is not kept.
  int8_t occlusion = 0;
  float truncation = 0;
  float mask_area = 0;  // COCO's `area`; 0 if there is none.
  std::optional<float> score;
  std::shared_ptr<const KittiPose> pose;  // Null where all are 0.
};

// Where an image's bytes lie: a whole file, or a part of a shard.
struct ImageSource {
  static constexpr int64_t kWholeFile = -1;

  std::string path;  // Empty if the image was not found.
  int64_t offset = 0;
  int64_t length = kWholeFile;
  uint64_t hash = 0;  // HashBytes of a part, or 0 if it is not known.
};

// Where a sample lies in the shard that is its label file.
struct RecordPlace {
  static constexpr int kNoFold = -1;

  int index = 0;       // From 0.
  int fold = kNoFold;  // TAO's, from the shard's name.
  int64_t offset = 0;
  Size source_size;  // Of the upright image, before any resize.
};

inline constexpr std::string_view kTrainSplit = "train";
inline constexpr std::string_view kValSplit = "val";
inline constexpr std::string_view kTestSplit = "test";

struct Sample {
  // The image's path below its image folder, with its extension if known.
  std::string name;
  // One of the three above, however the source spells it; empty if the source
  // has no splits.
  std::string split;
  ImageSource image;
  std::string label_path;             // Empty if the image has no label file.
  std::optional<Size> declared_size;  // What the label file says.
  std::optional<ImageHeader> header;  // Set once the image has been probed.
  std::optional<RecordPlace> record;  // Set if it was read from a shard.
  std::vector<Object> objects;

  // VOC's <size> or COCO's image object, in the label file; empty if absent.
  Span size_source;
  // VOC's <filename>, only where it is not the image's name.
  std::string declared_name;
  // The list line or COCO entry that names the image, if one does. The file is
  // an index into Dataset::index_files.
  int listed_in = -1;
  Span listed_at;

  // Of the upright image: from its header, or else as declared.
  std::optional<Size> size() const;

  // In pixels of the upright image. Relative boxes need size(): without one
  // they come out as shares of the image.
  Box BoxOf(const Object& object) const;
};

enum class Format { kKitti, kVoc, kYolo, kCoco, kRecords };

// "kitti", "voc", "yolo", "coco" and "rec", and back.
std::string_view ToString(Format format);
std::optional<Format> ParseFormat(std::string_view name);

// Replaces a stretch of a file's text, as ReadTextFile returns it.
struct TextEdit {
  std::string path;
  uint32_t offset = 0;
  uint32_t length = 0;
  std::string replacement;
};

// Something that a reader could not take in. The reader goes on; the rule of
// that name says how grave it is.
struct Problem {
  std::string_view rule;  // Such as "label-field-count".
  absl::Status status;    // With location and hint.
  int sample = -1;        // The index of the sample it spoils, if there is one.
  std::vector<TextEdit> mend;  // If the reader can see one.
  bool mend_is_safe = false;
  // Exactly one reading fits and the reader took it, so the dataset lacks
  // nothing: the file is at fault, but dsprep and dstrain may go on.
  bool understood = false;
  bool minor = false;  // A harmless case of its rule: a lower severity fits.
  int count = 1;       // A file's faults of one kind make one problem.
};

// The classes that one file declares: names file, data.yaml or COCO JSON.
struct ClassList {
  struct Entry {
    std::string id;  // As the labels refer to it.
    std::string name;
    Span source;  // Of the name.
  };

  std::string path;
  std::vector<Entry> entries;
};

struct Dataset {
  Format format = Format::kKitti;
  std::string root;
  std::vector<std::string> classes;  // As spelled and ordered in the source.
  std::vector<Sample> samples;
  std::vector<Problem> problems;

  // The rest is evidence of how the source was read, for rules and summaries.

  // What was read besides each sample's own files: data.yaml, obj.data, lists,
  // names, COCO JSON.
  std::vector<std::string> index_files;
  std::vector<ClassList> class_lists;
  // COCO's id of each class; empty unless all have one, whole and distinct.
  std::vector<int64_t> category_ids;
  // The splits that the source declares, even if they turn out empty, each
  // with its spelling there: {"val", "valid"}.
  std::vector<std::pair<std::string, std::string>> split_names;
  // Label files that have no image and are in no list. They are no samples. If
  // the source has no images at all, its label files are samples instead.
  std::vector<std::string> stray_labels;
  // Images that are no samples, because the source's lists leave them out or
  // they are a test split without labels. The second kind has a label file.
  std::vector<std::string> unlisted_images;
  std::vector<std::string> unlisted_labelled_images;
  // Whether SourceOptions::wanted left label files unread, so that class
  // counts say nothing.
  bool partly_read = false;
};

}  // namespace ds
