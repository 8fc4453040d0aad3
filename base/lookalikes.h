// What word processors, web pages and `cat` leave in place of plain characters.
#pragma once

#include <string>
#include <string_view>

namespace ds {

struct Lookalike {
  std::string_view written;
  std::string_view meant;  // Empty for a character that has no width.

  bool IsPlain() const { return written == meant; }
  bool IsBlank() const { return meant.empty() || meant == " "; }
};

// The first character of `text`, which is not empty, and the ASCII that it
// stands for. A byte that stands for none is returned as both.
Lookalike FirstCharacter(std::string_view text);

// With each lookalike replaced.
std::string WithPlainCharacters(std::string_view text);

// As Trim, but also without special spaces and stray byte order marks.
std::string_view TrimBlanks(std::string_view text);

// As TrimBlanks, and then without a pair of quotes around it, of any shape.
std::string_view WithoutQuotes(std::string_view text);

}  // namespace ds
