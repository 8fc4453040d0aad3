#include "base/command_line.h"

#include <unistd.h>

#include <malloc.h>

#include <algorithm>
#include <exception>

#include "base/completion.h"
#include "base/console.h"
#include "base/parallel.h"

namespace ds {

void AddCommonFlags(CLI::App& app, const std::string& default_command) {
  app.fallthrough();
  app.set_version_flag("--version", app.get_name() + " " DSKIT_VERSION);
  app.add_flag_callback(
      "-q,--quiet", [] { SetQuiet(true); }, "Print results and errors only");
  app.add_option_function<int>("--threads", SetThreadCount,
                               "Threads to use (default: all cores)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  const auto complete = [&app, default_command](const std::string& shell) {
    fmt::print("{}", CompletionScript(app, shell, default_command));
    throw CLI::Success();
  };
  app.add_option_function<std::string>("--completion", complete,
                                       "Print a shell's completion script")
      ->check(CLI::IsMember({"bash", "fish", "zsh"}).description(""))
      ->type_name("bash|fish|zsh");
}

void AddLogFileFlag(CLI::App& task) {
  const auto redirect = [](const std::string& path) {
    if (std::freopen(path.c_str(), "ae", stdout) == nullptr) {
      throw CLI::ValidationError(Describe(ErrnoError("append to", path)));
    }
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    dup2(fileno(stdout), STDERR_FILENO);
  };
  task.add_option_function<std::string>("--log_file", redirect,
                                        "Append all output to this file")
      ->type_name("FILE");
}

std::string RefuseEmpty(const std::string& value) {
  return value.empty() ? "the value is empty" : "";
}

void ExpandAbbreviations(const CLI::App& task,
                         std::vector<std::string>& arguments) {
  for (std::string& argument : arguments) {
    if (!argument.starts_with("--") || argument == "--") continue;
    const std::string typed = argument.substr(2, argument.find('=') - 2);
    std::vector<std::string> matches;
    for (const CLI::Option* option : task.get_options()) {
      for (const std::string& name : option->get_lnames()) {
        if (name.starts_with(typed)) matches.push_back(name);
      }
    }
    if (matches.size() == 1) argument.replace(2, typed.size(), matches[0]);
  }
}

int ParseAndRun(CLI::App& app, std::vector<std::string> arguments,
                const std::function<absl::Status()>& run) {
  // Each image takes and frees about a megabyte. By default glibc hands that
  // back at once, and faulting it in again is a quarter of a resize.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  absl::Status status;
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
    status = run();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    status = CannotRun("{}", error.what());
  }
  if (status.ok() && std::fflush(stdout) != 0) {
    status = ErrnoError("write", "standard output");
  }
  if (!status.message().empty()) {
    // fmt would throw if the terminal has gone.
    std::fputs(
        fmt::format("{}: {}\n", app.get_name(), Describe(status)).c_str(),
        stderr);
  }
  return ExitCodeOf(status);
}

absl::Status AlreadyReported() { return absl::InvalidArgumentError(""); }

}  // namespace ds
