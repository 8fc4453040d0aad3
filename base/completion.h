// Scripts that let a shell complete a program's commands, flags and values.
#pragma once

#include <CLI/App.hpp>
#include <string>
#include <string_view>

namespace ds {

// `shell` is "bash", "fish" or "zsh". The values of a flag are those that its
// type name lists, as in "cpu|cuda", or else files. `default_command` is the
// subcommand that runs if none is typed.
std::string CompletionScript(const CLI::App& app, std::string_view shell,
                             std::string_view default_command);

}  // namespace ds
