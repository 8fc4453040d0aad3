#include "formats/labels/json.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/lookalikes.h"
#include "base/text.h"

namespace ds {
namespace {

constexpr std::string_view kBetweenValues = ",: \t\r\n";

// Whole files pass through this, and most of their bytes are none of these.
bool IsQuoteOrBracket(unsigned char byte) {
  static constexpr auto kTable = [] {
    std::array<bool, 256> table = {};
    for (const unsigned char c : std::string_view("\"{}[]")) table[c] = true;
    return table;
  }();
  return kTable[byte];
}

// What the parser calls an invalid literal, by the text from there on.
std::string_view CauseOfLiteral(std::string_view rest) {
  if (rest.starts_with("//") || rest.starts_with("/*")) return "a comment";
  if (rest.starts_with("```")) return "Markdown's ``` line";
  if (rest.starts_with('\'')) return "a single quote";
  if (rest.empty() || FirstCharacter(rest).IsPlain()) return "invalid literal";
  return "a curly quote, long dash or special space";
}

// Accepts every value, and keeps the last string and the parser's complaint.
struct Listener {
  bool null() { return true; }
  bool boolean(bool) { return true; }
  bool number_integer(int64_t) { return true; }
  bool number_unsigned(uint64_t) { return true; }
  bool number_float(double, const std::string&) { return true; }
  bool string(std::string& text) {
    last_string.swap(text);
    return true;
  }
  bool binary(nlohmann::json::binary_t&) { return true; }
  bool start_object(size_t) { return true; }
  bool key(std::string&) { return true; }
  bool end_object() { return true; }
  bool start_array(size_t) { return true; }
  bool end_array() { return true; }

  bool parse_error(size_t bytes_read, const std::string& /*token*/,
                   const std::exception& exception) {
    // "[id] parse error at ...: syntax error ... - CAUSE; last read: ..."
    std::string_view cause = exception.what();
    const size_t dash = cause.find(" - ");
    if (dash != cause.npos) cause.remove_prefix(dash + 3);
    cause = cause.substr(0, cause.find("; last read"));
    const size_t offset = std::min(bytes_read - 1, source.size());
    if (cause == "invalid literal")
      cause = CauseOfLiteral(source.substr(offset));
    if (source.substr(offset).find_first_of("]}") == 0 &&
        Trim(source.substr(0, offset)).ends_with(','))
      cause = "a comma after the last item";
    error = {offset, fmt::format("not valid JSON: {}", cause)};
    return false;
  }

  std::string_view source;
  std::string last_string;
  JsonError error{0,
                  "expected an object with lists of objects under \"images\", "
                  "\"annotations\" and \"categories\""};
};

}  // namespace

std::string_view JsonValueAt(std::string_view text) {
  if (text.substr(0, 1).find_first_of("{[\"") != 0) {
    return text.substr(0, text.find_first_of(",:]} \t\r\n"));
  }
  int64_t depth = 0;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end; ++at) {
    if (!IsQuoteOrBracket(*at)) continue;
    if (*at == '"') {
      for (++at; at < end && *at != '"'; ++at)
        at += *at == '\\' && at + 1 < end;
      if (at == end) break;
    } else {
      depth += *at == '{' || *at == '[' ? 1 : -1;
    }
    if (depth == 0) return text.substr(0, at + 1 - text.data());
  }
  return text;
}

JsonCursor::JsonCursor(std::string_view text) : rest_(TrimBlanks(text)) {}

bool JsonCursor::Skip(char symbol) {
  if (!rest_.starts_with(symbol)) return false;
  rest_ = Trim(rest_.substr(1));
  return true;
}

std::string_view JsonCursor::TakeValue() {
  const std::string_view value = JsonValueAt(rest_);
  rest_ = Trim(rest_.substr(value.size()));
  return value;
}

std::vector<std::string_view> JsonChildren(std::string_view value) {
  std::vector<std::string_view> children;
  if (!value.starts_with('[') && !value.starts_with('{')) return children;
  for (size_t at = 1;
       (at = value.find_first_not_of(kBetweenValues, at)) != value.npos;) {
    const std::string_view child = JsonValueAt(value.substr(at));
    if (child.empty()) break;
    children.push_back(child);
    at += child.size();
  }
  return children;
}

std::optional<std::string_view> JsonMember(std::string_view object,
                                           std::string_view key) {
  const std::vector<std::string_view> children = JsonChildren(object);
  for (size_t i = 0; i + 1 < children.size(); i += 2) {
    if (Unquoted(children[i]) == key) return children[i + 1];
  }
  return std::nullopt;
}

std::string_view Unquoted(std::string_view token) {
  token = Trim(token);
  if (token.size() < 2 || !token.starts_with('"')) return token;
  return token.substr(1, token.size() - 2);
}

std::string JsonString(std::string_view token) {
  Listener listener{.last_string = std::string(token)};
  nlohmann::json::sax_parse(token, &listener);
  return listener.last_string;
}

JsonError FindJsonError(std::string_view text) {
  Listener listener{.source = text};
  nlohmann::json::sax_parse(text, &listener);
  return listener.error;
}

}  // namespace ds
