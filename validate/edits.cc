#include "validate/edits.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace ds {
namespace {

using std::string_view_literals::operator""sv;

// `text` in the encoding of `original`, behind the same byte order mark.
std::string EncodeLike(std::string_view original, std::string text) {
  constexpr std::pair<std::string_view, const char*> kEncodings[] = {
      {"\xFF\xFE\0\0"sv, "UTF-32LE"},
      {"\0\0\xFE\xFF"sv, "UTF-32BE"},
      {"\xFF\xFE", "UTF-16LE"},
      {"\xFE\xFF", "UTF-16BE"}};
  if (original.starts_with("\xEF\xBB\xBF")) return "\xEF\xBB\xBF" + text;
  for (const auto& [mark, encoding] : kEncodings) {
    if (!original.starts_with(mark)) continue;
    std::string bytes(text.size() * 4, 0);
    char* in = text.data();
    char* out = bytes.data();
    size_t in_left = text.size();
    size_t out_left = bytes.size();
    iconv_t converter = iconv_open(encoding, "UTF-8");
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    DS_CHECK(in_left == 0);
    return std::string(mark).append(bytes, 0, bytes.size() - out_left);
  }
  // Decoding would take a U+FEFF that an edit brought to the front for a mark.
  return text.starts_with("\xEF\xBB\xBF") ? "\xEF\xBB\xBF" + text : text;
}

}  // namespace

std::string ApplyEdits(std::string_view text, std::span<const TextEdit> edits) {
  std::string result;
  size_t done = 0;
  for (const TextEdit& edit : edits) {
    result.append(text, done, edit.offset - done).append(edit.replacement);
    done = edit.offset + edit.length;
  }
  return result.append(text, done);
}

std::vector<TextEdit> ComposeEdits(std::span<const TextEdit> first,
                                   std::span<const TextEdit> second) {
  // Places are in the text between the two steps.
  int64_t growth = 0;  // By the edits of `first` that are taken.
  const auto next_of_first = [&]() -> int64_t {
    return first.empty() ? INT64_MAX : first[0].offset + growth;
  };
  const auto next = [&]() -> int64_t {
    return second.empty()
               ? next_of_first()
               : std::min<int64_t>(next_of_first(), second[0].offset);
  };
  std::vector<TextEdit> composed;
  while (!first.empty() || !second.empty()) {
    // Edits that touch become one. Of their stretch, what `first` does not
    // write is replaced by `second`, and so may stay blank.
    const int64_t start = next();
    const int64_t old_start = start - growth;
    std::string stretch;
    std::vector<TextEdit> later;
    while (next() <= start + std::ssize(stretch)) {
      if (next() == next_of_first()) {
        const std::string& text = first[0].replacement;
        stretch.replace(next() - start, text.size(), text);
        growth += std::ssize(text) - first[0].length;
        first = first.subspan(1);
      } else {
        TextEdit& edit = later.emplace_back(second[0]);
        edit.offset -= start;
        stretch.resize(
            std::max<size_t>(stretch.size(), edit.offset + edit.length));
        second = second.subspan(1);
      }
    }
    const int64_t old_end = start + std::ssize(stretch) - growth;
    composed.push_back({"", static_cast<uint32_t>(old_start),
                        static_cast<uint32_t>(old_end - old_start),
                        ApplyEdits(stretch, later)});
  }
  return composed;
}

absl::StatusOr<std::string> EditedBytes(const std::string& path,
                                        std::span<const TextEdit> edits) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  if (!edits.empty() && edits.back().offset + edits.back().length > text.size())
    return ChangedMeanwhile(path);
  // Decoding drops DOS's closing Ctrl-Z.
  const bool has_end_mark = EncodeLike(bytes, text).size() < bytes.size();
  return EncodeLike(bytes,
                    ApplyEdits(text, edits) + (has_end_mark ? "\x1A" : ""));
}

absl::Status ChangedMeanwhile(const std::string& path) {
  return WithHint(CannotRun("{} changed while it was checked", path),
                  "run dslint again");
}

}  // namespace ds
