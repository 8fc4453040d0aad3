// Text in columns.
#pragma once

#include <string>
#include <vector>

namespace ds {

using Table = std::vector<std::vector<std::string>>;

// A line for each row: the first column flush left, the others flush right.
// Rows may differ in length.
std::string FormatTable(const Table& rows);

}  // namespace ds
