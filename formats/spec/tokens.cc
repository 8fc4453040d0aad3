#include "formats/spec/tokens.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cstdint>
#include <limits>
#include <utility>

#include "base/lookalikes.h"
#include "base/text.h"

namespace ds {
namespace {

namespace io = google::protobuf::io;

// Where the string that starts `line` is closed, or npos. Within straight
// quotes a curly one is text, unless nothing else closes the string.
size_t FindClosingQuote(std::string_view line) {
  const Lookalike opening = FirstCharacter(line);
  size_t curly = line.npos;
  for (size_t i = opening.written.size(); i < line.size(); ++i) {
    if (line[i] == '\\') {
      ++i;
    } else if (FirstCharacter(line.substr(i)).meant == opening.meant) {
      if (IsAscii(line[i]) || !IsAscii(line.front())) return i;
      curly = std::min(curly, i);
    }
  }
  return curly;
}

// A spec as protobuf's tokenizer can take it: ASCII outside strings, every
// string closed, no comments. It has no tabs either, so that the tokenizer's
// columns count bytes.
class CleanText : public io::ErrorCollector {
 public:
  CleanText(const std::string& path, std::string_view source,
            std::vector<Problem>& problems)
      : path_(path), source_(source), problems_(problems) {
    while (!source.empty()) {
      const std::string_view line = TakeLine(source);
      line_starts_.push_back(text_.size());
      AddLine(line);
      Emit("\n", line.substr(line.size()));
    }
    line_starts_.push_back(text_.size());
    origins_.push_back({static_cast<uint32_t>(source_.size()), 0});
    ReportLookalikes();
  }

  const std::string& text() const { return text_; }

  Span SpanOf(const io::Tokenizer::Token& token) const {
    const size_t first = line_starts_[token.line] + token.column;
    const Origin last = origins_[first + token.text.size() - 1];
    const uint32_t offset = origins_[first].offset;
    return {token.line + 1u, offset, last.offset + last.length - offset};
  }

  void AddError(int line, int column, const std::string& message) override {
    if (std::exchange(last_bad_line_, line) == line) return;
    const size_t at = std::min(line_starts_[line] + column, text_.size());
    std::string_view cause = message;
    if (cause.ends_with('.')) cause.remove_suffix(1);
    Report(origins_[at].offset, LowerCase(cause),
           !cause.contains("escape") ? "" : "write paths with / instead of \\");
  }

 private:
  struct Origin {
    uint32_t offset;
    uint32_t length;
  };

  uint32_t OffsetOf(std::string_view part) const {
    return part.data() - source_.data();
  }

  TextEdit Replace(std::string_view part, std::string_view with) const {
    return {path_, OffsetOf(part), static_cast<uint32_t>(part.size()),
            std::string(with)};
  }

  void Emit(std::string_view clean, std::string_view written) {
    text_ += clean;
    origins_.resize(text_.size(),
                    {OffsetOf(written), static_cast<uint32_t>(written.size())});
  }

  void Report(size_t offset, std::string_view cause, std::string_view hint,
              std::vector<TextEdit> mend = {}, bool understood = false) {
    if (problems_.size() >= kMaxSpecProblems) return;
    absl::Status status =
        BadInput(LocationIn(path_, source_, offset), "{}", cause);
    problems_.push_back({.rule = "spec-syntax",
                         .status = WithHint(std::move(status), hint),
                         .mend = std::move(mend),
                         .mend_is_safe = understood,
                         .understood = understood});
  }

  // Emits the first character of `rest` and removes it.
  void TakeCharacter(std::string_view& rest) {
    const Lookalike character = FirstCharacter(rest);
    const std::string_view written = rest.substr(0, character.written.size());
    if (!character.IsPlain()) {
      lookalikes_.push_back(Replace(written, character.meant));
    }
    Emit(written == "\t" ? " " : character.meant, written);
    rest.remove_prefix(written.size());
  }

  void TakeContent(std::string_view& rest, size_t length) {
    for (size_t i = 0; i < length; ++i) {
      const std::string_view byte = rest.substr(i, 1);
      Emit(byte == "\t" ? "\\t" : byte, byte);
    }
    rest.remove_prefix(length);
  }

  void TakeString(std::string_view& rest) {
    const Lookalike quote = FirstCharacter(rest);
    const size_t width = quote.written.size();
    if (const size_t end = FindClosingQuote(rest); end != rest.npos) {
      const size_t bad = FindInvalidUtf8(rest.substr(0, end));
      if (bad != rest.npos) {
        Report(OffsetOf(rest) + bad, "text in quotes that is not UTF-8",
               "save the file as UTF-8");
      }
      TakeCharacter(rest);
      TakeContent(rest, end - width);
      TakeCharacter(rest);
      return;
    }
    const std::string_view after = Trim(rest.substr(width));
    const size_t next = after.find_first_not_of(" \t},;");
    if (next == after.npos || after[next] == '#') {
      Report(OffsetOf(rest), "a stray quote", "remove it",
             {Replace(rest.substr(0, width), "")}, /*understood=*/true);
      rest.remove_prefix(width);
      return;
    }
    const std::string_view end = after.substr(after.size());
    Report(OffsetOf(rest), "this quote is never closed", "close it on its line",
           {Replace(end, quote.meant)});
    TakeCharacter(rest);
    TakeContent(rest, end.data() - rest.data());
    Emit(quote.meant, end);
  }

  void AddLine(std::string_view rest) {
    bool reported = false;
    while (!rest.empty() && rest.front() != '#') {
      const std::string_view meant = FirstCharacter(rest).meant;
      if (meant == "\"" || meant == "'") {
        TakeString(rest);
      } else if (meant.empty() || IsAscii(meant.front())) {
        TakeCharacter(rest);
      } else {
        if (!std::exchange(reported, true)) {
          Report(OffsetOf(rest), "a character outside quotes that is not ASCII",
                 "retype it, and save the file as UTF-8");
        }
        rest.remove_prefix(1);
      }
    }
  }

  void ReportLookalikes() {
    if (lookalikes_.empty()) return;
    const int count = lookalikes_.size();
    problems_.push_back(
        {.rule = "spec-typographic-characters",
         .status =
             BadInput(LocationIn(path_, source_, lookalikes_.front().offset),
                      "{} in place of plain ones",
                      Counted(count, "curly quote, long dash or special space",
                              "curly quotes, long dashes or special spaces")),
         .mend = std::move(lookalikes_),
         .mend_is_safe = true,
         .understood = true,
         .count = count});
  }

  const std::string& path_;
  const std::string_view source_;
  std::vector<Problem>& problems_;
  std::string text_;
  std::vector<Origin> origins_;  // For each byte of `text_`, and for its end.
  std::vector<size_t> line_starts_;
  std::vector<TextEdit> lookalikes_;
  int last_bad_line_ = -1;
};

Token Convert(const io::Tokenizer::Token& raw, Span span) {
  Token token = {.kind = Token::Kind::kSymbol, .text = raw.text, .span = span};
  if (raw.type == io::Tokenizer::TYPE_IDENTIFIER) {
    token.kind = Token::Kind::kWord;
  } else if (raw.type == io::Tokenizer::TYPE_FLOAT) {
    token.kind = Token::Kind::kReal;
    token.number = io::Tokenizer::ParseFloat(raw.text);
  } else if (raw.type == io::Tokenizer::TYPE_INTEGER) {
    token.kind = Token::Kind::kInteger;
    uint64_t value = 0;
    token.number = io::Tokenizer::ParseInteger(raw.text, UINT64_MAX, &value)
                       ? value
                       : std::numeric_limits<double>::infinity();
  } else if (raw.type == io::Tokenizer::TYPE_STRING) {
    token.kind = Token::Kind::kString;
    io::Tokenizer::ParseString(raw.text, &token.text);
  }
  return token;
}

// Makes `last` include `next` if the two are one value.
bool Join(Token& last, const Token& next) {
  if (last.Is("-+") &&
      (next.kind == Token::Kind::kInteger || next.kind == Token::Kind::kReal)) {
    last.number = last.Is("-") ? -next.number : next.number;
    last.kind = next.kind;
  } else if (last.kind != Token::Kind::kString || next.kind != last.kind) {
    return false;
  }
  last.text += next.text;
  last.span.length = next.span.offset + next.span.length - last.span.offset;
  return true;
}

}  // namespace

std::vector<Token> Tokenize(const std::string& path, std::string_view text,
                            std::vector<Problem>& problems) {
  CleanText clean(path, text, problems);
  io::ArrayInputStream stream(clean.text().data(), clean.text().size());
  io::Tokenizer tokenizer(&stream, &clean);
  tokenizer.set_allow_f_after_float(true);
  tokenizer.set_comment_style(io::Tokenizer::SH_COMMENT_STYLE);
  std::vector<Token> tokens;
  while (tokenizer.Next()) {
    Token token =
        Convert(tokenizer.current(), clean.SpanOf(tokenizer.current()));
    if (tokens.empty() || !Join(tokens.back(), token)) {
      tokens.push_back(std::move(token));
    }
  }
  tokens.emplace_back();
  return tokens;
}

}  // namespace ds
