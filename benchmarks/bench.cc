#include "benchmarks/bench.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/console.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"

namespace ds {
namespace {

absl::Status MakeEmptyFolder(const std::string& path) {
  std::filesystem::remove_all(path);
  return MakeFolders(path);
}

// Its output and errors go to files in `streams`.
absl::StatusOr<pid_t> Launch(Command command, const std::string& folder,
                             const std::string& streams) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(
        &actions, stream, JoinPath(streams, std::to_string(stream)).c_str(),
        O_WRONLY | O_CREAT | O_TRUNC, 0666);
  }
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) return ErrnoError("run", command[0]);
  return child;
}

absl::StatusOr<Timing> RunOnce(const Command& command,
                               const TimingOptions& options,
                               const std::string& folder,
                               const std::string& streams) {
  // A child starts out with its parent's peak, so set that back first.
  WriteFile("/proc/self/clear_refs", "5").IgnoreError();
  const double start = SecondsSinceLaunch();
  ASSIGN_OR_RETURN(const pid_t child, Launch(command, folder, streams));
  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  Timing timing{SecondsSinceLaunch() - start, usage.ru_maxrss * 1024};
  if (!WIFEXITED(status) || WEXITSTATUS(status) != options.exit_code) {
    return CannotRun("`{}` failed:\n{}", fmt::join(command, " "),
                     ReadFile(JoinPath(streams, "2")).value_or(""));
  }
  ASSIGN_OR_RETURN(timing.output, ReadFile(JoinPath(streams, "1")));
  if (!options.times_itself) return timing;
  const std::string_view output = Trim(timing.output);
  const std::optional<double> seconds =
      ParseNumber(output.substr(output.rfind('\n') + 1));
  if (!seconds) return CannotRun("`{}` printed no time", command[0]);
  timing.seconds = *seconds;
  return timing;
}

// Three significant digits, without an exponent.
std::string Rounded(double value) {
  return fmt::format("{:.{}f}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

std::string Seconds(double seconds) {
  return seconds < 1 ? Rounded(1000 * seconds) + " ms"
                     : Rounded(seconds) + " s";
}

const char* Verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

}  // namespace

Command Peer(std::string_view name, const Command& arguments) {
  const char* python = std::getenv("DSKIT_PEER_PYTHON");
  Command command = {
      python != nullptr ? python : "python3",
      RepositoryPath(fmt::format("benchmarks/peers/{}.py", name))};
  command.append_range(arguments);
  return command;
}

std::string RepositoryPath(std::string_view name) {
  return RealPath(std::string(name));
}

Bench::~Bench() { std::filesystem::remove_all(ScratchRoot()); }

int Bench::Scaled(int count) const {
  return std::max<int>(1, std::lround(count * scale_));
}

absl::StatusOr<std::string> Bench::Data(PhotoSet set, Format format) const {
  set.count = Scaled(set.count);
  return Cached(fmt::format("photos{}-{}-{}-{}", kPhotosVersion, set.count,
                            ToString(set.size), ToString(format)),
                [&](const std::string& folder) {
                  return WritePhotos(set, format, folder);
                });
}

absl::StatusOr<std::string> Bench::TenPhotos(Format format) const {
  return Cached(
      fmt::format("photos{}-ten-{}", kPhotosVersion, ToString(format)),
      [&](const std::string& folder) {
        return WritePhotos({10, kPhotos.size}, format, folder);
      });
}

absl::StatusOr<std::string> Bench::Cached(
    std::string_view name,
    const std::function<absl::Status(const std::string&)>& make) const {
  std::string folder = JoinPath(cache_, name);
  if (IsFolder(folder)) return folder;
  Notice("Making {}", folder);
  ASSIGN_OR_RETURN(const std::string draft, Scratch(name));
  RETURN_IF_ERROR(make(draft));
  // Another run may have got there first.
  if (std::rename(draft.c_str(), folder.c_str()) != 0 && !IsFolder(folder)) {
    return ErrnoError("create", folder);
  }
  return folder;
}

std::string Bench::ScratchRoot() const {
  return JoinPath(cache_, fmt::format("scratch-{}", getpid()));
}

absl::StatusOr<std::string> Bench::Scratch(std::string_view name) const {
  std::string folder = JoinPath(ScratchRoot(), name);
  RETURN_IF_ERROR(MakeEmptyFolder(folder));
  return folder;
}

absl::StatusOr<Timing> Bench::Time(const Command& command,
                                   const TimingOptions& options) const {
  ASSIGN_OR_RETURN(const std::string streams, Scratch(".streams"));
  Timing best{.seconds = INFINITY};
  const double end = SecondsSinceLaunch() + options.seconds;
  for (int run = 0;
       run == 0 || (run < options.max_runs && SecondsSinceLaunch() < end);
       ++run) {
    ASSIGN_OR_RETURN(
        const std::string empty,
        Scratch(options.keeps_files ? fmt::format(".kept/{}", ++kept_folders_)
                                    : ".run"));
    if (options.before_each_run) RETURN_IF_ERROR(options.before_each_run());
    sync();
    ASSIGN_OR_RETURN(
        Timing timing,
        RunOnce(command, options,
                options.folder.empty() ? empty : options.folder, streams));
    const int64_t peak_bytes = std::max(best.peak_bytes, timing.peak_bytes);
    if (timing.seconds < best.seconds) best = std::move(timing);
    best.peak_bytes = peak_bytes;
  }
  return best;
}

void Bench::Compare(std::string job, const Timing& ours, std::string peer_name,
                    const Timing& peer, double target) {
  const double ratio = peer.seconds / ours.seconds;
  rows_.push_back({std::move(job), Seconds(ours.seconds), std::move(peer_name),
                   Seconds(peer.seconds), Rounded(ratio) + "x",
                   target > 0 ? fmt::format("{:.3g}x", target) : "",
                   target > 0 ? Verdict(ratio >= target) : ""});
}

void Bench::Report(std::string job, const Timing& ours) {
  rows_.push_back({std::move(job), Seconds(ours.seconds), "", "", "", "", ""});
}

void Bench::AtMost(std::string job, double value, double limit,
                   std::string_view unit) {
  rows_.push_back({std::move(job), Rounded(value).append(unit), "", "", "",
                   fmt::format("at most {:g}{}", limit, unit),
                   Verdict(value <= limit)});
}

void Bench::AtLeast(std::string job, double value, double limit,
                    std::string_view unit) {
  rows_.push_back({std::move(job), Rounded(value).append(unit), "", "", "",
                   fmt::format("at least {:g}{}", limit, unit),
                   Verdict(value >= limit)});
}

std::string Bench::Table() const {
  std::vector<std::vector<std::string>> lines = {
      {"Job", "dskit", "Peer", "Its time", "Speed", "Target", "Result"}, {}};
  lines[1].resize(lines[0].size());
  lines.append_range(rows_);
  for (size_t column = 0; column < lines[0].size(); ++column) {
    size_t width = 0;
    for (const auto& line : lines) width = std::max(width, line[column].size());
    lines[1][column].resize(width, '-');
    for (auto& line : lines) line[column].resize(width, ' ');
  }
  std::string table;
  for (const auto& line : lines) {
    table += fmt::format("| {} |\n", fmt::join(line, " | "));
  }
  return table;
}

Case::Case(std::string_view case_name, absl::Status (*function)(Bench&),
           When when_to_run)
    : name(case_name), run(function), when(when_to_run) {
  All().push_back(this);
}

std::vector<const Case*>& Case::All() {
  static std::vector<const Case*> cases;
  return cases;
}

}  // namespace ds
