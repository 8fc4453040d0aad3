// The habits that all three programs share. CLI11 is slow to compile, so each
// program declares its flags in one file and passes plain structs on.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

// Adds --version, --completion, --quiet and --threads, which may also follow a
// subcommand. Call it before adding subcommands.
void AddCommonFlags(CLI::App& app, const std::string& default_command = "");

// Adds TAO's --log_file, which appends standard output and error to a file.
void AddLogFileFlag(CLI::App& task);

// A check for options: an unset shell variable gives an empty value.
std::string RefuseEmpty(const std::string& value);

// Spells out each long flag that is the start of exactly one flag of `task`, as
// TAO does: --experiment_spec for --experiment_spec_file.
void ExpandAbbreviations(const CLI::App& task,
                         std::vector<std::string>& arguments);

// Parses `arguments` (without the program's name), then calls `run` and prints
// its error, if any. Returns the exit status.
int ParseAndRun(CLI::App& app, std::vector<std::string> arguments,
                const std::function<absl::Status()>& run);

// A failure that has been printed already: exit status 1, and no more output.
absl::Status AlreadyReported();

}  // namespace ds
