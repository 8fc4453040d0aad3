#include "base/text.h"

#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/files.h"

namespace ds {
namespace {

bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

absl::StatusOr<std::string> ToUtf8(std::string bytes, const char* encoding) {
  std::string text(bytes.size() * 2, 0);
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) {
    return WithHint(BadInput({}, "the text stops being {} at byte {}", encoding,
                             bytes.size() - in_left),
                    "save the file as UTF-8");
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

absl::StatusOr<std::string> DecodeText(std::string bytes) {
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

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
  absl::StatusOr<std::string> text = DecodeText(std::move(bytes));
  if (!text.ok()) return WithLocation(text.status(), {path});
  return text;
}

std::vector<std::string_view> SplitLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t length =
        std::ranges::find_if(text,
                             [](char c) { return c == '\n' || c == '\r'; }) -
        text.begin();
    lines.push_back(text.substr(0, length));
    text.remove_prefix(length);
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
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

std::optional<double> ParseNumber(std::string_view token) {
  if (token.starts_with('+') && !token.starts_with("+-")) {
    token.remove_prefix(1);
  }
  double number = 0;
  const char* const last = token.data() + token.size();
  const auto [end, error] = std::from_chars(token.data(), last, number);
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
