// What KITTI and YOLO files share: one object a line, as people write them.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/labels/label_file.h"

namespace ds {

using Fields = std::span<const std::string_view>;

// An object, a fault, or both if the fault is understood.
struct Row {
  std::optional<Object> object;
  std::optional<TextFile::Fault> fault;
  size_t field = 0;       // Where the fault is.
  std::string missing;    // What mends an understood fault, once appended.
  bool is_whole = false;  // It has all that an object needs, faults aside.
};

Row BadNumber(Fields fields, size_t field, std::string_view expected);

// Adds to `labels` what `parse` makes of each line. A line that it refuses is
// tried again with decimal commas, and with other separators.
void ParseRows(TextFile& file, const std::function<Row(Fields)>& parse,
               Labels& labels);

// What kind of rows a file starts with, judged by their shape alone.
enum class RowKind { kNone, kOther, kKitti, kYolo, kNameAndBox };
RowKind KindOfRows(std::string_view head);

}  // namespace ds
