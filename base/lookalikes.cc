#include "base/lookalikes.h"

#include "base/text.h"

namespace ds {
namespace {

constexpr Lookalike kLookalikes[] = {
    {"“", "\""},     {"”", "\""},     {"„", "\""},     {"″", "\""},
    {"«", "\""},     {"»", "\""},     {"‘", "'"},      {"’", "'"},
    {"‚", "'"},      {"–", "-"},      {"—", "-"},      {"−", "-"},
    {"：", ":"},     {"\u00a0", " "}, {"\u2002", " "}, {"\u2003", " "},
    {"\u2009", " "}, {"\u202f", " "}, {"\u3000", " "}, {"\u200b", ""},
    {"\ufeff", ""},
};

Lookalike LastCharacter(std::string_view text) {
  if (!IsAscii(text.back())) {
    for (const Lookalike& lookalike : kLookalikes) {
      if (text.ends_with(lookalike.written)) return lookalike;
    }
  }
  text.remove_prefix(text.size() - 1);
  return {text, text};
}

}  // namespace

Lookalike FirstCharacter(std::string_view text) {
  if (!IsAscii(text.front())) {
    for (const Lookalike& lookalike : kLookalikes) {
      if (text.starts_with(lookalike.written)) return lookalike;
    }
  }
  return {text.substr(0, 1), text.substr(0, 1)};
}

std::string WithPlainCharacters(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const Lookalike character = FirstCharacter(text);
    plain += character.meant;
    text.remove_prefix(character.written.size());
  }
  return plain;
}

std::string_view TrimBlanks(std::string_view text) {
  for (text = Trim(text); !text.empty(); text = Trim(text)) {
    if (IsAscii(text.front()) && IsAscii(text.back())) break;
    const Lookalike first = FirstCharacter(text);
    const Lookalike last = LastCharacter(text);
    if (first.IsBlank()) {
      text.remove_prefix(first.written.size());
    } else if (last.IsBlank()) {
      text.remove_suffix(last.written.size());
    } else {
      break;
    }
  }
  return text;
}

std::string_view WithoutQuotes(std::string_view text) {
  text = TrimBlanks(text);
  if (text.empty()) return text;
  const Lookalike first = FirstCharacter(text);
  if (first.meant != "\"" && first.meant != "'") return text;
  const Lookalike last = LastCharacter(text);
  const size_t quotes = first.written.size() + last.written.size();
  if (first.meant != last.meant || text.size() <= quotes) return text;
  return text.substr(first.written.size(), text.size() - quotes);
}

}  // namespace ds
