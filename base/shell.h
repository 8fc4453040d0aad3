// Commands that people paste into a shell.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ds {

// `word` as it is if no shell would touch it, and otherwise in single quotes.
std::string ShellQuoted(std::string_view word);

// The quoted words, with spaces between.
std::string ShellCommand(std::span<const std::string> words);

}  // namespace ds
