#include "base/shell.h"

#include <algorithm>
#include <cctype>

namespace ds {

std::string ShellQuoted(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").contains(c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string ShellCommand(std::span<const std::string> words) {
  std::string command;
  for (const std::string& word : words) {
    command += (command.empty() ? "" : " ") + ShellQuoted(word);
  }
  return command;
}

}  // namespace ds
