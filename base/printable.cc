#include "base/printable.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>

namespace ds {
namespace {

bool Steers(int code_point) {
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_CC ||
         (code_point >= 0x2028 && code_point <= 0x202E) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    int code_point = 0;
    const int length =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                         text.size(), &code_point);
    const std::string_view bytes = text.substr(0, std::max(length, 1));
    text.remove_prefix(bytes.size());
    if (length > 0 && !Steers(code_point)) {
      shown += bytes;
      continue;
    }
    for (const uint8_t byte : bytes) shown += fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

std::string PrintableLines(std::string_view text) {
  std::string shown;
  for (size_t end; (end = text.find('\n')) != text.npos;) {
    shown += Printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return shown + Printable(text);
}

std::string Shortened(std::string_view text, size_t length) {
  if (text.size() <= length) return std::string(text);
  while (length > 0 && ContinuesCharacter(text[length])) --length;
  return std::string(text.substr(0, length)) + "...";
}

}  // namespace ds
