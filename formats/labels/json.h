// Finding one's way in JSON text, to cut it into entries and for messages and
// edits. Reading values is simdjson's job.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ds {

// The text of the value that `text` starts with.
std::string_view JsonValueAt(std::string_view text);

// Steps through objects and arrays without parsing their values.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text);

  // Moves past `symbol`, if it comes next.
  bool Skip(char symbol);
  // Empty if no value comes next.
  std::string_view TakeValue();
  bool AtEnd() const { return rest_.empty(); }

 private:
  std::string_view rest_;  // Trimmed.
};

// The texts of an array's elements, or of an object's keys and values in turn.
std::vector<std::string_view> JsonChildren(std::string_view value);

// The text of a member's value.
std::optional<std::string_view> JsonMember(std::string_view object,
                                           std::string_view key);

// A scalar's text without its quotes. Escapes stay as they are.
std::string_view Unquoted(std::string_view token);

// What a string's text stands for; any other text as it is.
std::string JsonString(std::string_view token);

struct JsonError {
  size_t offset = 0;
  std::string message;
};

// The first fault in `text`. simdjson is fast because it does not track where
// that is; this is slow, and for files that it has refused.
JsonError FindJsonError(std::string_view text);

}  // namespace ds
