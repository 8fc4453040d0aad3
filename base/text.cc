#include "base/text.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "base/console.h"
#include "base/files.h"

namespace ds {
namespace {

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

absl::StatusOr<std::string> WithoutMark(std::string bytes) {
  using std::string_view_literals::operator""sv;
  if (bytes.starts_with("\xFF\xFE\0\0"sv) ||
      bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return ToUtf8(std::move(bytes), "UTF-32");
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return ToUtf8(std::move(bytes), "UTF-16");
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> ToUtf8(std::string bytes,
                                   const std::string& encoding) {
  std::string text(bytes.size() * 3, 0);
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) {
    return WithHint(BadInput({}, "the text stops being {} at byte {}", encoding,
                             bytes.size() - in_left),
                    "save the file as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

absl::StatusOr<std::string> DecodeText(std::string bytes) {
  ASSIGN_OR_RETURN(std::string text, WithoutMark(std::move(bytes)));
  if (text.ends_with('\x1A')) text.pop_back();
  return text;
}

absl::Status CheckIsText(const std::string& path, std::string_view text) {
  const size_t nul = text.find('\0');
  if (nul == text.npos) return absl::OkStatus();
  return WithHint(BadInput(LocationIn(path, text, nul),
                           "a NUL byte: the file is damaged, or is UTF-16 "
                           "without a byte order mark"),
                  "restore the file, or save it as UTF-8");
}

absl::Status TooLarge(const std::string& path, int64_t max_bytes) {
  return WithHint(BadInput({path}, "larger than {}, the limit for its kind",
                           FormatBytes(max_bytes)),
                  "check that it is the right file, or divide it");
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path,
                                         int64_t max_bytes) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  if (file.size() > max_bytes) return TooLarge(path, max_bytes);
  ASSIGN_OR_RETURN(std::string bytes, file.Read(0, file.size()));
  absl::StatusOr<std::string> text = DecodeText(std::move(bytes));
  if (!text.ok()) return WithLocation(text.status(), {path});
  RETURN_IF_ERROR(CheckIsText(path, *text));
  return text;
}

std::string_view TakeLine(std::string_view& text) {
  const auto is_end = [](char c) { return c == '\n' || c == '\r'; };
  const std::string_view line(text.begin(), std::ranges::find_if(text, is_end));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(TakeLine(text));
  return lines;
}

std::string WithLineFeeds(std::string text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (EndsLine(text, i)) text[i] = '\n';
  }
  return text;
}

std::vector<std::string_view> SplitFields(std::string_view line) {
  std::vector<std::string_view> fields;
  fields.reserve(16);
  for (line = Trim(line); !line.empty(); line = Trim(line)) {
    const size_t length = std::ranges::find_if(line, IsSpace) - line.begin();
    fields.push_back(line.substr(0, length));
    line.remove_prefix(length);
  }
  return fields;
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string Folded(std::string_view text) {
  if (std::ranges::all_of(text, IsAscii)) return LowerCase(text);
  utf8proc_uint8_t* bytes = nullptr;
  const auto length = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), text.size(),
      &bytes,
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                     UTF8PROC_CASEFOLD | UTF8PROC_IGNORE));
  if (length < 0) return LowerCase(text);
  std::string folded(reinterpret_cast<const char*>(bytes), length);
  std::free(bytes);
  return folded;
}

size_t FindInvalidUtf8(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    utf8proc_int32_t code_point = 0;
    const auto length = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data() + offset),
        text.size() - offset, &code_point);
    if (length < 0) return offset;
    offset += length;
  }
  return std::string_view::npos;
}

int EditDistance(std::string_view a, std::string_view b) {
  // Three rows of the usual table: a swap looks two rows back.
  std::vector<int> older(b.size() + 1), previous(older), row(older);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1,
                         previous[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

Location LocationIn(std::string path, std::string_view text, size_t offset) {
  offset = std::min(offset, text.size());
  Location at{std::move(path), 1, 1};
  for (size_t i = 0; i < offset; ++i) {
    ++at.column;
    if (!EndsLine(text, i)) continue;
    ++at.line;
    at.column = 1;
  }
  return at;
}

std::optional<double> ParseNumber(std::string_view token) {
  if (token.starts_with('+') && !token.starts_with("+-")) {
    token.remove_prefix(1);
  }
  double number = 0;
  const char* const last = token.data() + token.size();
  const auto [end, error] =
      std::from_chars(token.data(), token.data() + token.size(), number);
  if (error != std::errc() || end != last || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

std::string Counted(int64_t count, std::string_view singular,
                    std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  if (plural.empty()) return fmt::format("{} {}s", WithCommas(count), singular);
  return fmt::format("{} {}", WithCommas(count), plural);
}

std::string WithCommas(int64_t number) {
  if (number > -1000 && number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", WithCommas(number / 1000),
                     std::abs(number % 1000));
}

}  // namespace ds
