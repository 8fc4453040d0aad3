// YOLO rows: a class id, then a box, a polygon, an oriented box or a pose, in
// shares of the image.
#include <algorithm>
#include <cmath>

#include "formats/labels/label_file.h"
#include "formats/labels/rows.h"

namespace ds {
namespace {

using Values = std::span<const float>;

constexpr float kSlack = 0.01f;

Box CornersOf(Values v) {
  return WrittenBox{{v[0], v[1], v[2], v[3]}, Convention::kRelativeCenter}.In(
      {1, 1});
}

WrittenBox BoxOfOutline(Values points) {
  Box box = EnclosingBox(points);
  // An oriented box may reach outside. Pixels are kept, for the rules to see.
  const Box clipped = Intersection(box, {0, 0, 1, 1});
  if (clipped.Area() > 0 && std::max(box.x_max, box.y_max) < 2) box = clipped;
  return {{(box.x_min + box.x_max) / 2, (box.y_min + box.y_max) / 2,
           box.Width(), box.Height()},
          Convention::kRelativeCenter};
}

// A box and then points with a visibility of 0, 1 or 2 each. It cannot be a
// polygon if a flag is 2 or a coordinate lacks its partner.
bool IsPoseWithFlags(Values v) {
  if (v.size() < 7 || (v.size() - 4) % 3 != 0) return false;
  bool no_polygon = v.size() % 2 == 1;
  for (size_t i = 6; i < v.size(); i += 3) {
    if (v[i] != 0 && v[i] != 1 && v[i] != 2) return false;
    no_polygon |= v[i] == 2;
  }
  return no_polygon;
}

// A box and then points that lie in it, or at 0 0 if they are hidden.
bool CouldBePose(Values v, size_t values_per_point) {
  if ((v.size() - 4) % values_per_point != 0 || !IsYoloBoxInImage(v))
    return false;
  const Box box = CornersOf(v);
  for (size_t i = 4; i < v.size(); i += values_per_point) {
    const float x = v[i], y = v[i + 1];
    const bool inside = x >= box.x_min - kSlack && x <= box.x_max + kSlack &&
                        y >= box.y_min - kSlack && y <= box.y_max + kSlack;
    if (!inside && (x != 0 || y != 0)) return false;
    if (values_per_point == 3 && v[i + 2] != std::floor(v[i + 2])) return false;
  }
  return true;
}

bool AreBoxesInImage(Values v, size_t step) {
  for (size_t i = 0; i < v.size(); i += step) {
    if (!IsYoloBoxInImage(v.subspan(i))) return false;
  }
  return true;
}

// Rows whose line end was lost would pass for a polygon. Either a space took
// its place, or the next id sticks to the height: "0.250000" "1".
bool IsJoinedRows(Fields fields, Values v) {
  const auto has_point = [](std::string_view it) { return it.contains('.'); };
  bool has_ids = fields.size() % 5 == 0;
  bool has_stuck_ids = v.size() % 4 == 0 && fields[1].size() > 4;
  for (size_t i = 1; i < fields.size(); ++i) {
    // A polygon that touches an edge has a 0.0, where an id would be 0.
    const bool is_like_id = v[i - 1] == std::floor(v[i - 1]) &&
                            (!has_point(fields[i]) || has_point(fields[0]));
    has_ids &= i % 5 != 0 || is_like_id;
    const bool is_seam = i % 4 == 0 && i < v.size();
    has_stuck_ids &= is_seam ? fields[i].size() > fields[1].size()
                             : fields[i].size() == fields[1].size();
  }
  return (has_ids && AreBoxesInImage(v, 5)) ||
         (has_stuck_ids && AreBoxesInImage(v, 4));
}

// Where numbers differ in length, a stuck id shows only as a last digit that
// could be one. An outline is surely a polygon if it returns to its start, is a
// parallelogram, or has numbers of one length.
bool CouldBeJoinedRows(Fields fields, Values v, size_t class_count) {
  if (v.size() % 4 != 0 || std::ranges::equal(v.first(2), v.last(2))) {
    return false;
  }
  const auto is_as_long = [&](std::string_view it) {
    return it.size() == fields[1].size();
  };
  const auto is_parallel = [&](int axis) {
    return std::abs(v[axis] - v[axis + 2] + v[axis + 4] - v[axis + 6]) < 1e-4f;
  };
  if (std::ranges::all_of(fields.subspan(1), is_as_long) ||
      (v.size() == 8 && is_parallel(0) && is_parallel(1))) {
    return false;
  }
  for (size_t i = 4; i < v.size() && class_count > 0; i += 4) {
    const size_t digit = fields[i].back() - '0';
    if (digit >= class_count) return false;
  }
  return AreBoxesInImage(v, 4);
}

Row WrongCount(size_t count, std::string hint) {
  return {.fault = {{"label-field-count",
                     fmt::format("expected 5 fields, found {}", count),
                     std::move(hint)}}};
}

// Roboflow's oriented export for YOLOv5 has DOTA's rows: four corners in
// pixels, the class's name, and whether it is difficult.
std::optional<Object> ParseDota(Fields fields, const YoloContext& context) {
  if (fields.size() != 10 || ParseFloat(fields[8])) return std::nullopt;
  const auto name = std::ranges::find(context.classes, fields[8]);
  if (name == context.classes.end()) return std::nullopt;
  std::array<float, 8> corners;
  for (size_t i = 0; i < corners.size(); ++i) {
    const std::optional<float> value = ParseFloat(fields[i]);
    if (!value) return std::nullopt;
    corners[i] = *value;
  }
  return Object{.label = static_cast<int>(name - context.classes.begin()),
                .written = WrittenBox::Of(EnclosingBox(corners)),
                .difficult = fields[9] != "0",
                .outlined = true};
}

class RowParser {
 public:
  RowParser(const YoloContext& context, Labels& labels)
      : context_(context), labels_(labels) {}

  Row operator()(Fields fields) {
    if (fields.size() < 5) return WrongCount(fields.size(), kUsualRow);
    if (auto object = ParseDota(fields, context_)) return {std::move(object)};
    values_.clear();
    for (size_t i = 1; i < fields.size(); ++i) {
      const std::optional<float> value = ParseFloat(fields[i]);
      if (!value) return BadNumber(fields, i, "a number");
      values_.push_back(*value);
    }
    const std::optional<float> id = ParseFloat(fields[0]);
    if (!id && std::ranges::contains(context_.classes, fields[0])) {
      return {.fault = {{"label-wrong-format",
                         fmt::format("the class is given by its name, {}",
                                     Quoted(fields[0])),
                         "write its position in the names, counted from 0"}}};
    }
    if (!id || *id != std::floor(*id) || std::abs(*id) > 1e9f) {
      return BadNumber(fields, 0, "a class id");
    }
    Row row = ParseShape(fields, values_);
    if (row.object) row.object->label = static_cast<int>(*id);
    return row;
  }

 private:
  static constexpr char kUsualRow[] =
      "write: class x_center y_center width height";

  Row ParseShape(Fields fields, Values v) {
    Object object{
        .written = {{v[0], v[1], v[2], v[3]}, Convention::kRelativeCenter}};
    const size_t extra = v.size() - 4;
    // One more value is a score, or else a track id.
    if (extra == 1 && v[4] >= 0 && v[4] <= 1) object.score = v[4];
    if (extra <= 1) return {object};
    if (const size_t pose = context_.pose_values; pose > 0) {
      if (extra == pose || extra == pose + 1) return {object};
      return {.fault = {{"label-field-count",
                         fmt::format("expected {} fields, found {}", pose + 5,
                                     fields.size()),
                         "give every keypoint that kpt_shape declares"}}};
    }
    if (IsJoinedRows(fields, v)) {
      return WrongCount(fields.size(), "put each object on a line of its own");
    }
    if (IsPoseWithFlags(v)) return {object};
    if (v.size() % 2 == 1) {
      return WrongCount(
          fields.size(),
          fmt::format("{}; a polygon needs a y for each x", kUsualRow));
    }
    labels_.pose_like_rows += CouldBePose(v, 2) || CouldBePose(v, 3);
    labels_.joined_like_rows +=
        CouldBeJoinedRows(fields, v, context_.classes.size());
    object.written = BoxOfOutline(v);
    object.outlined = true;
    return {object};
  }

  const YoloContext& context_;
  Labels& labels_;
  std::vector<float> values_;
};

}  // namespace

bool IsYoloBoxInImage(Values v) {
  const Box box = CornersOf(v);
  return box.Area() > 0 && std::min(box.x_min, box.y_min) >= -kSlack &&
         std::max(box.x_max, box.y_max) <= 1 + kSlack;
}

Labels ParseYolo(TextFile& file, const YoloContext& context) {
  Labels labels;
  RowParser parser(context, labels);
  ParseRows(file, std::ref(parser), labels);
  return labels;
}

}  // namespace ds
