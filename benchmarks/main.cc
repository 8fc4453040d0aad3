// dskit_bench, which `./dev bench` builds and runs.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/console.h"
#include "base/parallel.h"
#include "base/text.h"
#include "benchmarks/bench.h"

namespace ds {
namespace {

constexpr std::string_view kUsage =
    R"(usage: ./dev bench [--scale SHARE] [NAME...]

A name is a case, or the start of several. --scale 0.1 takes a tenth of the
data, for a quick look. Run it from the top of the repository. Cases:
)";

int PrintUsage(int exit_code) {
  fmt::print(kUsage);
  for (const Case* known : Case::All()) {
    fmt::print("  {}{}\n", known->name,
               known->when == Case::kOnlyByName ? " (only by name)" : "");
  }
  return exit_code;
}

bool Selects(std::string_view name, const Case& known) {
  return known.when == Case::kOnlyByName ? known.name == name
                                         : known.name.starts_with(name);
}

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string CacheFolder() {
  const std::string base = Variable("XDG_CACHE_HOME");
  return (base.empty() ? Variable("HOME") + "/.cache" : base) + "/dskit/bench";
}

// A missed target is a result; only a case that cannot run is a failure.
int Run(const std::vector<std::string_view>& names, double scale) {
  // In a package this is in libexec/, and only bin/dstrain finds PyTorch.
  const std::string programs =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../bin";
  setenv("PATH", (programs + ":" + Variable("PATH")).c_str(), 1);
  Bench bench(CacheFolder(), scale);
  int exit_code = 0;
  for (const Case* known : Case::All()) {
    if (std::ranges::none_of(
            names, [&](auto name) { return Selects(name, *known); })) {
      continue;
    }
    Notice("Running {}", known->name);
    if (const absl::Status status = known->run(bench); !status.ok()) {
      Notice("{}: {}", known->name, Describe(status));
      exit_code = 1;
    }
  }
  fmt::print("{}\nOn {}{}.\n", bench.Table(), Counted(ThreadCount(), "core"),
             scale == 1 ? "" : fmt::format(", with {:g} of the data", scale));
  return exit_code;
}

int Main(const std::vector<std::string_view>& words) {
  std::ranges::sort(Case::All(), {}, &Case::name);
  std::vector<std::string_view> names;
  double scale = 1;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto is_named = [&](const Case* known) {
      return Selects(words[i], *known);
    };
    if (words[i] == "--scale" && i + 1 < words.size()) {
      scale = ParseNumber(words[++i]).value_or(0);
    } else if (std::ranges::any_of(Case::All(), is_named)) {
      names.push_back(words[i]);
    } else {
      return PrintUsage(words[i] == "--help" ? 0 : 2);
    }
  }
  if (scale <= 0) return PrintUsage(2);
  if (names.empty()) names.emplace_back();
  return Run(names, scale);
}

}  // namespace
}  // namespace ds

int main(int argc, char** argv) { return ds::Main({argv + 1, argv + argc}); }
