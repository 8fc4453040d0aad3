#include "formats/labels/rows.h"

#include <algorithm>

#include "base/console.h"
#include "base/lookalikes.h"
#include "base/text.h"
#include "formats/labels/label_edits.h"

namespace ds {
namespace {

// Without double quotes, special spaces and a spreadsheet's empty last cells.
// Apostrophes and dashes may be part of a class, and stay.
std::string Tidied(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    const Lookalike character = FirstCharacter(line);
    if (character.IsBlank() || character.written == "\u2212") {
      plain += character.meant;
    } else if (character.meant != "\"") {
      plain += character.written;
    }
    line.remove_prefix(character.written.size());
  }
  plain.erase(plain.find_last_not_of(",; \t") + 1);
  return plain;
}

struct Reading {
  std::string line;
  std::string_view cause;
};

// The one other way to read a line. Commas separate fields only if nothing else
// does, which tells "0,5 0,25" from "0,0.5,0.25".
Reading Reread(std::string_view written) {
  std::string line = Tidied(written);
  const size_t comma = line.find(',');
  const size_t semicolon = line.find(';');
  std::string_view cause = "quotes or stray characters in the row";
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
    spaced += WithoutQuotes(field);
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
    if (again.object->outlined && !reading.line.contains('.')) {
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
  std::string_view rest = file.text();
  labels.objects.reserve(
      std::min<size_t>(std::ranges::count(rest, '\n') + 1, kMaxBoxesPerImage));
  for (size_t rows = 0; !rest.empty();) {
    const std::string_view line = Trim(TakeLine(rest));
    if (line.empty()) continue;
    // Faulty rows count too, since each may keep a mend.
    if (++rows > kMaxBoxesPerImage) {
      file.Report(line, TooManyBoxes());
      return;
    }
    if (line.size() > kMaxRowBytes) {
      file.Report(line, {"label-parse-error",
                         "a row of more than " + FormatBytes(kMaxRowBytes),
                         "put each object on a line of its own"});
      continue;
    }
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
  while (!head.empty()) {
    const std::string_view line = TakeLine(head).substr(0, kMaxRowBytes);
    if (Trim(line).empty()) continue;
    const RowKind kind = KindOfRow(line);
    if (kind != RowKind::kOther || ++tried == kLinesTried) return kind;
  }
  return tried == 0 ? RowKind::kNone : RowKind::kOther;
}

}  // namespace ds
