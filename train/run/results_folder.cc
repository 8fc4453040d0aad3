#include "train/run/results_folder.h"

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "base/console.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/text.h"

namespace ds {
namespace {

// The first line of a results folder's spec.txt, which shows it to be ours.
constexpr char kSpecHeading[] = "# Resolved by dstrain.\n";

uint64_t HashOf(const Dataset& dataset) {
  uint64_t hash = 0;
  for (const Sample& sample : dataset.samples) {
    std::string text = fmt::format(
        "{} {} {}", sample.name, ToString(*sample.size()), sample.image.length);
    for (const Object& object : sample.objects) {
      const auto [left, top, right, bottom] = sample.BoxOf(object);
      const std::array<float, 7> numbers = {left,
                                            top,
                                            right,
                                            bottom,
                                            1.f * object.label,
                                            1.f * object.ignore,
                                            1.f * object.difficult};
      text.append(reinterpret_cast<const char*>(numbers.data()),
                  sizeof numbers);
    }
    hash = HashBytes(text, hash);
  }
  return hash;
}

absl::StatusOr<uint64_t> HashOf(const StartConfig& start) {
  if (start.kind == StartConfig::Kind::kResume) return 0;
  std::string content = start.path;  // Empty, or a name on the hub.
  if (IsFile(start.path)) {
    ASSIGN_OR_RETURN(content, ReadFile(start.path));
  }
  return HashBytes(content, static_cast<uint64_t>(start.kind));
}

// The lines of a resolved spec that bear on the run's course, trimmed. Files
// count by their content, so a run may move to another machine.
std::vector<std::string_view> Essentials(std::string_view spec) {
  std::vector<std::string_view> lines;
  for (const std::string_view line : SplitLines(spec)) {
    const std::string_view field = Trim(line.substr(0, line.find(':')));
    if (field == "num_epochs" || field.ends_with("_path") ||
        field.ends_with("_file"))
      continue;
    lines.push_back(Trim(line));
  }
  return lines;
}

// Files that a killed run left half-written. The lock says that it is dead.
void RemoveDrafts(const std::string& results) {
  for (const char* const part : {"", "weights", "checkpoints"}) {
    std::error_code absent;
    for (const auto& entry :
         std::filesystem::directory_iterator(JoinPath(results, part), absent)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') && name.ends_with(".draft"))
        std::remove(entry.path().c_str());
    }
  }
}

std::string RunFolder(const std::string& name, int number) {
  return number == 1 ? "runs/" + name : fmt::format("runs/{}-{}", name, number);
}

// Why `folder` is not for this run, or nothing.
std::string Obstacle(const std::string& folder,
                     const std::optional<Checkpoint>& checkpoint,
                     const RunIdentity& identity) {
  if (checkpoint) return Difference(checkpoint->state.identity, identity);
  const bool has_model = IsFile(JoinPath(folder, "weights/last.safetensors")) ||
                         IsFile(JoinPath(folder, "weights/best.safetensors"));
  if (has_model) return "it has a model, and no checkpoint to go on from";
  if (ReadFile(JoinPath(folder, "spec.txt"))
          .value_or("")
          .starts_with(kSpecHeading))
    return "";
  std::error_code absent;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name == "spec.txt" || name == "metrics.csv" || name == "report.html" ||
        name == "experiment_spec.txt" || name.contains("_training_log_")) {
      return fmt::format("dstrain did not write its {}", name);
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<RunIdentity> IdentityOf(const TrainingInput& input) {
  ASSIGN_OR_RETURN(const uint64_t start_hash,
                   HashOf(input.experiment.training.start));
  return RunIdentity{kSpecHeading + input.resolved_spec, HashOf(input.training),
                     HashOf(input.validation), start_hash};
}

std::string Difference(const RunIdentity& before, const RunIdentity& now) {
  const std::vector<std::string_view> old_lines = Essentials(before.spec);
  const std::vector<std::string_view> new_lines = Essentials(now.spec);
  const auto [was, is] = std::ranges::mismatch(old_lines, new_lines);
  if (was != old_lines.end() || is != new_lines.end()) {
    const auto lacks = [](const auto& lines, auto from, std::string_view line) {
      return std::find(from, lines.end(), line) == lines.end();
    };
    const bool removed = was != old_lines.end() && lacks(new_lines, is, *was);
    const bool added = is != new_lines.end() && lacks(old_lines, was, *is);
    if (is == new_lines.end() || (removed && !added))
      return fmt::format("its spec also had `{}`", *was);
    if (was == old_lines.end() || (added && !removed))
      return fmt::format("its spec did not have `{}`", *is);
    return fmt::format("its spec had `{}` where this one has `{}`", *was, *is);
  }
  if (before.start_hash != now.start_hash && before.start_hash != 0 &&
      now.start_hash != 0) {
    return "it started from other weights";
  }
  if (before.training_hash != now.training_hash)
    return "the training images or labels have changed";
  if (before.validation_hash != now.validation_hash)
    return "the validation images or labels have changed";
  return "";
}

std::string LatestResultsFolder(const std::string& chosen,
                                const std::string& name) {
  if (!chosen.empty()) return chosen;
  int number = 1;
  while (IsFolder(RunFolder(name, number + 1))) ++number;
  return RunFolder(name, number);
}

absl::StatusOr<ResultsFolder> OpenResultsFolder(const std::string& chosen,
                                                const std::string& name,
                                                const RunIdentity& identity) {
  for (int number = 1;; ++number) {
    const std::string path = chosen.empty() ? RunFolder(name, number) : chosen;
    RETURN_IF_ERROR(MakeFolders(path));
    absl::StatusOr<Lock> lock = Lock::Acquire(JoinPath(path, ".lock"), path);
    // Another spec's run may be under way there; this spec's may not run twice.
    if (!lock.ok() && chosen.empty() &&
        ReadFile(JoinPath(path, "spec.txt")).value_or(identity.spec) !=
            identity.spec) {
      continue;
    }
    RETURN_IF_ERROR(lock.status());
    ASSIGN_OR_RETURN(std::optional<Checkpoint> checkpoint,
                     LoadNewestCheckpoint(path));
    const std::string obstacle = Obstacle(path, checkpoint, identity);
    if (obstacle.empty()) {
      RemoveDrafts(path);
      return ResultsFolder{path, *std::move(lock), std::move(checkpoint)};
    }
    if (!chosen.empty()) {
      return WithHint(
          BadInput({path}, "this folder holds another run: {}", obstacle),
          "undo the change to go on with that run, or choose another folder "
          "with -r");
    }
    Notice("{} holds another run: {}.", path, obstacle);
  }
}

}  // namespace ds
