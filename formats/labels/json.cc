#include "formats/labels/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace ds {
namespace {

constexpr std::string_view kBetweenValues = ",: \t\r\n";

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
    error = {bytes_read - 1,
             fmt::format("not valid JSON: {}",
                         cause.substr(0, cause.find("; last read")))};
    return false;
  }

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
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      i += c == '\\';
      in_string = c != '"';
    } else {
      in_string = c == '"';
      depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    }
    if (depth == 0 && !in_string) return text.substr(0, i + 1);
  }
  return text;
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
  Listener listener;
  nlohmann::json::sax_parse(text, &listener);
  listener.error.offset = std::min(listener.error.offset, text.size());
  return listener.error;
}

}  // namespace ds
