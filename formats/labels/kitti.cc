// KITTI rows: class, truncation, occlusion, alpha, the box, seven numbers for
// 3D, and perhaps a score.
#include <algorithm>
#include <cmath>

#include "base/lookalikes.h"
#include "base/text.h"
#include "formats/labels/label_file.h"
#include "formats/labels/rows.h"

namespace ds {
namespace {

constexpr size_t kNumbers = 14;
constexpr size_t kNumbersThroughBox = 7;

bool IsNumber(std::string_view field) { return ParseFloat(field).has_value(); }

// Whether 14 numbers make sense as a row. Read one place too late they do not:
// the 3D height in metres would have to be a pixel row below x_max.
bool MakesSense(Fields numbers) {
  const auto at = [&](size_t i) { return *ParseFloat(numbers[i]); };
  return std::abs(at(0)) <= 1 && std::abs(at(1)) <= 3 &&
         std::abs(at(2)) <= 10 && at(3) < at(5) && at(4) < at(6);
}

Row Refuse(Fields fields) {
  const size_t numbers = std::ranges::count_if(fields.subspan(1), IsNumber);
  const bool is_whole_row =
      fields.size() == kNumbers + 1 || fields.size() == kNumbers + 2;
  if (is_whole_row && numbers >= kNumbersThroughBox) {
    const Fields tail = fields.last(kNumbers);
    const auto bad = std::ranges::find_if_not(tail, IsNumber);
    if (bad != tail.end()) {
      return BadNumber(fields, &*bad - fields.data(), "a number");
    }
  }
  return {.fault = {{"label-field-count",
                     fmt::format("expected 15 fields, found {}", fields.size()),
                     fields.size() >= 2 * kNumbers
                         ? "put each object on a line of its own"
                         : "write: class 0 0 0 left top right bottom 0 0 0 0 "
                           "0 0 0"}}};
}

Object ObjectOf(Fields numbers) {
  std::array<float, kNumbers + 1> v = {};
  for (size_t i = 0; i < numbers.size(); ++i) v[i] = *ParseFloat(numbers[i]);
  Object object;
  object.truncation = v[0];
  object.occlusion = static_cast<int8_t>(std::clamp(v[1], -128.f, 127.f));
  object.written.values = {v[3], v[4], v[5], v[6]};
  const KittiPose pose = {v[2], v[7], v[8], v[9], v[10], v[11], v[12], v[13]};
  if (pose != KittiPose{}) object.pose = std::make_shared<KittiPose>(pose);
  if (numbers.size() > kNumbers) object.score = v[kNumbers];
  return object;
}

Row ParseRow(Fields fields, Labels& labels) {
  if (fields.empty()) return {};
  const size_t name_length = KittiNameLength(fields);
  const Fields numbers = fields.subspan(name_length);
  // In a whole row with decimal commas, only the 3D zeros may read as numbers.
  const bool ends_after_box =
      numbers.size() == kNumbersThroughBox && fields.size() <= kNumbers;
  // Many numbers in a name are the rest of a row that is broken or joined.
  const auto numbers_in_name =
      std::ranges::count_if(fields.first(name_length), IsNumber);
  const bool fits =
      ends_after_box ? numbers_in_name == 0 || name_length == 1
                     : numbers_in_name <= 2 && (numbers.size() == kNumbers ||
                                                numbers.size() == kNumbers + 1);
  if (!fits) return Refuse(fields);

  std::string name(fields[0]);
  for (size_t i = 1; i < name_length; ++i) (name += ' ') += fields[i];
  if (name.starts_with('#') && fields[0] != "#") {
    return {.fault = {{"label-parse-error",
                       Quoted(name) + " may be a class or start a comment",
                       "rename the class, or write a space after the '#'"}},
            .is_whole = true};
  }
  // These belong to another separator, or to a comment.
  if (name.find_first_of("\";") != name.npos || WithoutQuotes(name) != name ||
      name.ends_with(',') || name.starts_with('#')) {
    return {.fault = {{"label-separator",
                       Quoted(name) + " does not look like a class name"}}};
  }
  if (FindInvalidUtf8(name) != name.npos) {
    return {.fault = {{"label-encoding", Quoted(name) + " is not UTF-8"}}};
  }
  Row row{ObjectOf(numbers)};
  row.object->ignore = LowerCase(name) == "dontcare";
  row.object->label =
      row.object->ignore ? Object::kNoClass : labels.LabelOf(name);
  if (ends_after_box) {
    row.fault = {"label-field-count",
                 "the row ends after its box, without the seven 3D fields"};
    row.missing = " 0 0 0 0 0 0 0";
  }
  return row;
}

}  // namespace

size_t KittiNameLength(Fields fields) {
  size_t length = fields.size();
  while (length > 1 && IsNumber(fields[length - 1])) --length;
  // "size 2" and 14 numbers looks like "size" and 14 numbers and a score.
  const size_t numbers = fields.size() - length;
  const bool ends_in_number =
      (numbers == kNumbers + 1 || numbers == kNumbers + 2) &&
      MakesSense(fields.subspan(length + 1));
  return length + ends_in_number;
}

Labels ParseKitti(TextFile& file) {
  Labels labels;
  ParseRows(
      file, [&](Fields fields) { return ParseRow(fields, labels); }, labels);
  return labels;
}

}  // namespace ds
