#include "base/command_line.h"

#include <algorithm>
#include <exception>

#include "base/console.h"
#include "base/parallel.h"

namespace ds {

void AddCommonFlags(CLI::App& app) {
  app.fallthrough();
  app.set_version_flag("--version", app.get_name() + " " DSKIT_VERSION);
  app.add_flag_callback(
      "-q,--quiet", [] { SetQuiet(true); }, "Print results and errors only");
  app.add_option_function<int>("--threads", SetThreadCount,
                               "Threads to use (default: all cores)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

int ParseAndRun(CLI::App& app, std::vector<std::string> arguments,
                const std::function<absl::Status()>& run) {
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
    fmt::print(stderr, "{}: {}\n", app.get_name(), Describe(status));
  }
  return ExitCodeOf(status);
}

absl::Status AlreadyReported() { return absl::InvalidArgumentError(""); }

}  // namespace ds
