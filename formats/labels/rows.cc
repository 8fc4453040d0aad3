#include "formats/labels/rows.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/labels/label_edits.h"

namespace ds {
namespace {

// What word processors, spreadsheets and `cat` leave in a row of numbers.
std::string InAscii(std::string_view line) {
  constexpr std::array<std::array<std::string_view, 2>, 7> kStandIns = {{
      {"\u00A0", " "},
      {"\u202F", " "},
      {"\u3000", " "},
      {"\uFEFF", ""},
      {"\u200B", ""},
      {"\u2212", "-"},
      {"\"", ""},
  }};
  std::string plain;
  while (!line.empty()) {
    const auto found = std::ranges::find_if(
        kStandIns, [&](const auto& pair) { return line.starts_with(pair[0]); });
    const bool stands_in = found != kStandIns.end();
    plain += stands_in ? (*found)[1] : line.substr(0, 1);
    line.remove_prefix(stands_in ? (*found)[0].size() : 1);
  }
  return plain;
}

struct Reading {
  std::string line;
  std::string_view cause;
};

// The one other way to read a line. Commas separate fields only if nothing else
// does, which tells "0,5 0,25" from "0,0.5,0.25".
Reading Reread(std::string_view written) {
  std::string line = InAscii(written);
  const size_t comma = line.find(',');
  const size_t semicolon = line.find(';');
  std::string_view cause = "quotes or typographic characters in the row";
  if (comma != line.npos || semicolon != line.npos) {
    const std::vector<std::string_view> fields = SplitFields(line);
    const auto spaced = std::ranges::count_if(fields, [](std::string_view f) {
      return !f.ends_with(',') && !f.starts_with(',');
    });
    const bool commas_separate = semicolon == line.npos && spaced < 4;
    cause = semicolon != line.npos ? "semicolons between fields"
            : commas_separate      ? "commas between fields"
                                   : "decimal commas";
    std::ranges::replace(line, ',', commas_separate ? ' ' : '.');
    std::ranges::replace(line, ';', ' ');
  }
  std::string spaced;
  for (const std::string_view field : SplitFields(line)) {
    if (!spaced.empty()) spaced += ' ';
    spaced += field;
  }
  return {std::move(spaced), cause};
}

// Reports what is wrong with a line that does not parse as it stands, and
// returns its object if another reading has one.
std::optional<Object> Recover(std::string_view line, Fields fields,
                              const Row& row,
                              const std::function<Row(Fields)>& parse,
                              TextFile& file) {
  const Reading reading = Reread(line);
  Row again = parse(SplitFields(reading.line));
  if (again.object) {
    // "0,0,5,0,5,0,2,0,2" is a box with decimal commas as well as a polygon.
    if (again.object->outlined && reading.line.find('.') == line.npos) {
      file.Report(line, {"label-separator",
                         "commas stand both between and within the numbers"});
      return std::nullopt;
    }
    file.ReportMended(line, {"label-separator", std::string(reading.cause)},
                      file.Replace(line, reading.line + again.missing));
    return std::move(again.object);
  }
  // Empty cells of a spreadsheet, and comments.
  if (reading.line.empty() || (line.starts_with('#') && !row.is_whole)) {
    return std::nullopt;
  }
  Problem& problem = file.Report(fields[row.field], *row.fault);
  if (row.fault->rule == "label-bad-number") {
    problem.mend.push_back(
        RemoveLine(file.path(), file.text(), file.SpanOf(line)));
  }
  return std::nullopt;
}

RowKind KindOfRow(std::string_view line) {
  const std::string plain = Reread(line).line;
  const std::vector<std::string_view> fields = SplitFields(plain);
  const size_t numbers = std::ranges::count_if(
      fields,
      [](std::string_view field) { return ParseNumber(field).has_value(); });
  // A whole KITTI row, whatever its class is: "bat_(animal)", "sign:stop".
  if ((numbers == 14 || numbers == 15) && fields.size() == numbers + 1 &&
      !ParseNumber(fields[0]) && !fields[0].ends_with(':')) {
    return RowKind::kKitti;
  }
  // Specs, and KITTI's calibration files: "P0: 7.07e+02 ...".
  if (numbers < 4 || numbers + 3 < fields.size() ||
      plain.find_first_of(":=[(") != plain.npos) {
    return RowKind::kOther;
  }
  if (!ParseNumber(fields[0])) {
    return numbers >= 7 ? RowKind::kKitti : RowKind::kNameAndBox;
  }
  // A KITTI class may be a number; its pixels tell it from a 7-point polygon.
  const bool is_kitti = (numbers == 15 || numbers == 16) &&
                        ParseNumber(fields[1]) <= 1 &&
                        ParseNumber(fields[6]) > 2;
  return is_kitti ? RowKind::kKitti : RowKind::kYolo;
}

}  // namespace

Row BadNumber(Fields fields, size_t field, std::string_view expected) {
  return {.fault = {{"label-bad-number",
                     fmt::format("field {} is {}, not {}", field + 1,
                                 Quoted(fields[field]), expected)}},
          .field = field};
}

void ParseRows(TextFile& file, const std::function<Row(Fields)>& parse,
               Labels& labels) {
  const std::vector<std::string_view> lines = SplitLines(file.text());
  labels.objects.reserve(std::min(lines.size(), kMaxBoxesPerImage));
  for (std::string_view line : lines) {
    line = Trim(line);
    if (line.empty()) continue;
    const std::vector<std::string_view> fields = SplitFields(line);
    Row row = parse(fields);
    if (!row.object) {
      row.object = Recover(line, fields, row, parse, file);
    } else if (row.fault) {
      file.ReportMended(line, *row.fault,
                        file.Replace(line.substr(line.size()), row.missing));
    }
    if (row.object && !labels.Add(*std::move(row.object), line, file)) return;
  }
}

RowKind KindOfRows(std::string_view head) {
  // A title or a header may come first.
  constexpr int kLinesTried = 4;
  int tried = 0;
  for (const std::string_view line : SplitLines(head)) {
    if (Trim(line).empty()) continue;
    const RowKind kind = KindOfRow(line);
    if (kind != RowKind::kOther || ++tried == kLinesTried) return kind;
  }
  return tried == 0 ? RowKind::kNone : RowKind::kOther;
}

}  // namespace ds
