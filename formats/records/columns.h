// An object as a row of numbers. Shards hold each column under its key, and the
// manifest under its position, so new columns go at the end.
#pragma once

#include <array>
#include <string_view>

#include "formats/dataset/dataset.h"

namespace ds {

struct Column {
  std::string_view key;
  bool is_integer = false;
  bool is_optional = false;  // Written only if an object has a value there.
  float blank = 0;           // What stands for no value.
};

inline constexpr auto kColumns = std::to_array<Column>({
    {"target/coordinates_x1"},
    {"target/coordinates_y1"},
    {"target/coordinates_x2"},
    {"target/coordinates_y2"},
    {"target/truncation"},
    {.key = "target/occlusion", .is_integer = true},
    {"target/observation_angle"},
    {"target/world_bbox_h"},
    {"target/world_bbox_w"},
    {"target/world_bbox_l"},
    {"target/world_bbox_x"},
    {"target/world_bbox_y"},
    {"target/world_bbox_z"},
    {"target/world_bbox_rot_y"},
    {.key = "target/ignore", .is_integer = true},
    {.key = "target/difficult", .is_integer = true},
    {.key = "target/area", .is_optional = true},
    {.key = "target/score", .is_optional = true, .blank = -1},
});

// The first four columns, which every record must have.
inline constexpr size_t kCornerColumns = 4;

using Row = std::array<float, kColumns.size()>;

Row BlankRow();

// The object's box must be written as corners.
Row RowOf(const Object& object);

bool IsFinite(const Row& row);

Object ObjectOf(int label, const Row& row);

// Bit i is set if any of the objects has a value in column i.
uint32_t UsedColumns(const std::vector<Object>& objects);

}  // namespace ds
