// The formats with one label file for each image: KITTI, VOC and YOLO.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/string_map.h"
#include "formats/dataset/dataset.h"
#include "formats/labels/text_file.h"

namespace ds {

// Limits, far above the densest real data. docs/limits.md lists them.
inline constexpr int64_t kMaxLabelFileBytes = 64'000'000;
inline constexpr size_t kMaxRowBytes = 4'000'000;
inline constexpr size_t kMaxBoxesPerImage = 100'000;
inline constexpr int kMaxClasses = 100'000;

// What one label file says.
struct Labels {
  std::vector<Object> objects;
  // For KITTI and VOC: the names that Object::label counts through.
  StringMap<int> classes;
  std::optional<Size> size;
  Span size_source;
  std::string file_name;
  // YOLO rows that were taken as polygons but would make sense as poses, or as
  // boxes that have lost the line ends between them.
  int pose_like_rows = 0;
  int joined_like_rows = 0;

  int LabelOf(std::string_view name);
  // False, with a report at `part`, once there are too many.
  bool Add(Object object, std::string_view part, TextFile& file);
};

// What a YOLO file needs from its data.yaml.
struct YoloContext {
  int pose_values = 0;  // The product of `kpt_shape`.
  std::span<const std::string> classes;
};

Labels ParseKitti(TextFile& file);
Labels ParseYolo(TextFile& file, const YoloContext& context);
// Whether a YOLO row's four numbers are a box with an area, within the image.
bool IsYoloBoxInImage(std::span<const float> values);
// Boxes come out as kCorners: their origin is a matter of the whole dataset.
Labels ParseVoc(TextFile& file);

// How many of a KITTI row's fields make up its class, which may have spaces.
size_t KittiNameLength(std::span<const std::string_view> fields);

inline constexpr std::array<const char*, 4> kVocEdges = {"xmin", "ymin", "xmax",
                                                         "ymax"};

// The rest is shared with COCO's reader.

TextFile::Fault TooManyBoxes();

// A finite number that a float can hold.
std::optional<float> ParseFloat(std::string_view token);

// Unset unless both sides are positive.
std::optional<Size> DeclaredSize(std::string_view width,
                                 std::string_view height);

// Of at least one point, given as x, y, x, y and so on.
Box EnclosingBox(std::span<const float> points);

}  // namespace ds
