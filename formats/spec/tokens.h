// The tokens of protobuf's text format, read past what pasting does to it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/dataset.h"

namespace ds {

struct Token {
  enum class Kind { kWord, kInteger, kReal, kString, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  // A number has its sign. A string has no quotes or escapes, and includes the
  // strings that directly follow it.
  std::string text;
  double number = 0;
  Span span;

  // Whether it is one of these symbols.
  bool Is(std::string_view symbols) const {
    return kind == Kind::kSymbol && symbols.contains(text);
  }
};

// The last token is kEnd. Typographic characters are read as the ASCII that
// they stand for, and stray quotes are skipped; both add to `problems`.
std::vector<Token> Tokenize(const std::string& path, std::string_view text,
                            std::vector<Problem>& problems);

// A reader gives up on a spec with this many problems.
inline constexpr size_t kMaxSpecProblems = 100;

}  // namespace ds
