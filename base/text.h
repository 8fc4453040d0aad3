// Text as people save and type it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ds {

// UTF-8 without a byte order mark. Only that mark selects another encoding;
// without one the bytes are returned as they are, less DOS's closing Ctrl-Z.
absl::StatusOr<std::string> DecodeText(std::string bytes);

// From an encoding that a file declares, such as "GBK".
absl::StatusOr<std::string> ToUtf8(std::string bytes,
                                   const std::string& encoding);

// Fails at the first NUL byte in the decoded `text` of the file at `path`.
absl::Status CheckIsText(const std::string& path, std::string_view text);

// Offsets into a text have 32 bits.
inline constexpr int64_t kMaxTextBytes = 4'000'000'000;

// For a file that is longer than the limit for its kind.
absl::Status TooLarge(const std::string& path, int64_t max_bytes);

// Decoded and checked.
absl::StatusOr<std::string> ReadTextFile(const std::string& path,
                                         int64_t max_bytes = kMaxTextBytes);

// Removes the first line from `text`, and returns it without its end, which may
// be LF, CRLF or CR.
std::string_view TakeLine(std::string_view& text);

// Line n is element n - 1.
std::vector<std::string_view> SplitLines(std::string_view text);

// With LF for each CR that ends a line alone, which YAML's and TOML's parsers
// do not take. Offsets stay the same.
std::string WithLineFeeds(std::string text);

// Whether the byte at `offset` is the last one of a line's end.
inline bool EndsLine(std::string_view text, size_t offset) {
  return text[offset] == '\n' ||
         (text[offset] == '\r' && !text.substr(offset + 1).starts_with('\n'));
}

// Separated by runs of white space.
std::vector<std::string_view> SplitFields(std::string_view line);

std::string_view Trim(std::string_view text);

inline bool IsAscii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

// Only ASCII letters change, as in TAO.
std::string LowerCase(std::string_view text);

// A key that is equal for texts that differ only in letter case or in Unicode
// form, such as a name typed on Windows and the same name saved by macOS.
std::string Folded(std::string_view text);

// The offset of the first byte that is not UTF-8, or npos.
size_t FindInvalidUtf8(std::string_view text);

// How many bytes must be inserted, removed, changed or swapped with the next.
int EditDistance(std::string_view a, std::string_view b);

// The line and column of `offset` in the `text` of the file at `path`.
Location LocationIn(std::string path, std::string_view text, size_t offset);

// The whole token as a finite number, in any locale: "1e-05", ".5", "+1".
std::optional<double> ParseNumber(std::string_view token);

// "1 box", "1,200 boxes". The plural defaults to the singular and "s".
std::string Counted(int64_t count, std::string_view singular,
                    std::string_view plural = {});

// "1,200".
std::string WithCommas(int64_t number);

}  // namespace ds
