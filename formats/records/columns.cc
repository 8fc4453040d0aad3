#include "formats/records/columns.h"

#include <algorithm>
#include <cmath>

namespace ds {
namespace {

enum Position {
  kTruncation = kCornerColumns,
  kOcclusion,
  kPose,
  kIgnore = kPose + std::tuple_size_v<KittiPose>,
  kDifficult,
  kArea,
  kScore,
};
static_assert(kScore + 1 == kColumns.size());

}  // namespace

Row BlankRow() {
  Row row;
  std::ranges::transform(kColumns, row.begin(), &Column::blank);
  return row;
}

Row RowOf(const Object& object) {
  Row row = BlankRow();
  std::ranges::copy(object.written.values, row.begin());
  row[kTruncation] = object.truncation;
  row[kOcclusion] = object.occlusion;
  if (object.pose) std::ranges::copy(*object.pose, &row[kPose]);
  row[kIgnore] = object.ignore;
  row[kDifficult] = object.difficult;
  row[kArea] = object.mask_area;
  if (object.score) row[kScore] = *object.score;
  return row;
}

bool IsFinite(const Row& row) {
  return std::ranges::all_of(row, [](float it) { return std::isfinite(it); });
}

Object ObjectOf(int label, const Row& row) {
  Object object{.label = label, .written = {{row[0], row[1], row[2], row[3]}}};
  object.truncation = row[kTruncation];
  object.occlusion = std::fmin(std::fmax(row[kOcclusion], INT8_MIN), INT8_MAX);
  KittiPose pose;
  std::copy_n(&row[kPose], pose.size(), pose.begin());
  if (pose != KittiPose{}) object.pose = std::make_shared<KittiPose>(pose);
  object.ignore = row[kIgnore] != 0 || label == Object::kNoClass;
  object.difficult = row[kDifficult] != 0;
  object.mask_area = row[kArea];
  if (row[kScore] != kColumns[kScore].blank) object.score = row[kScore];
  return object;
}

uint32_t UsedColumns(const std::vector<Object>& objects) {
  uint32_t used = 0;
  for (const Object& object : objects) {
    const Row row = RowOf(object);
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i] != kColumns[i].blank) used |= 1u << i;
    }
  }
  return used;
}

}  // namespace ds
