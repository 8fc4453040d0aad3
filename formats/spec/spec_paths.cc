#include "formats/spec/spec_paths.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/files.h"
#include "base/lookalikes.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/json.h"

namespace ds {
namespace {

constexpr int64_t kMaxMountsBytes = 64'000;

// In any letter case or shape of quotes. `key` is in lower case.
YAML::Node MemberOf(const YAML::Node& object, std::string_view key) {
  if (!object.IsMap()) return YAML::Node();
  for (const auto& member : object) {
    const std::string name = LowerCase(WithoutQuotes(member.first.Scalar()));
    if (name == key) return member.second;
  }
  return YAML::Node();
}

std::string PathIn(const YAML::Node& mount, const std::string& key) {
  const YAML::Node path = MemberOf(mount, key);
  if (!path.IsScalar())
    throw YAML::Exception(mount.Mark(), "one has no " + key);
  return std::string(WithoutQuotes(path.Scalar()));
}

// JSON is YAML, and a YAML parser forgives the trailing commas of a file that
// people edit by hand.
absl::Status AddLauncherMounts(const std::string& path,
                               std::vector<Mount>& mounts) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kMaxMountsBytes));
  try {
    const YAML::Node list = MemberOf(YAML::Load(WithLineFeeds(text)), "mounts");
    for (const YAML::Node& mount : list) {
      mounts.push_back({PathIn(mount, "source"), PathIn(mount, "destination")});
    }
  } catch (const YAML::Exception& error) {
    // YAML's words for a slip in JSON would not help.
    const JsonError slip = FindJsonError(text);
    return WithHint(
        slip.message.starts_with("not valid JSON")
            ? BadInput(LocationIn(path, text, slip.offset), "{}", slip.message)
            : BadInput({path, error.mark.line + 1},
                       "cannot read the mounts: {}", error.msg),
        R"(write {"Mounts": [{"source": HOST, "destination": CONTAINER}]})");
  }
  return absl::OkStatus();
}

template <typename Predicate>
std::optional<std::string> FirstThat(Predicate holds,
                                     std::vector<std::string> paths) {
  const auto found = std::ranges::find_if(paths, holds);
  if (found == paths.end()) return std::nullopt;
  return std::move(*found);
}

}  // namespace

absl::StatusOr<std::vector<Mount>> ReadMounts(
    const std::vector<std::string>& flags) {
  std::vector<Mount> mounts;
  for (const std::string& flag : flags) {
    const size_t equals = flag.rfind('=');
    if (equals == flag.npos || equals == 0 || equals + 1 == flag.size()) {
      return CannotRun("--mount {}: expected HOST=CONTAINER", flag);
    }
    mounts.push_back({flag.substr(0, equals), flag.substr(equals + 1)});
  }
  const char* home = std::getenv("HOME");
  if (!home) return mounts;
  const auto file = FirstThat(IsFile, {JoinPath(home, ".tao_mounts.json"),
                                       JoinPath(home, ".tlt_mounts.json")});
  if (file) RETURN_IF_ERROR(AddLauncherMounts(*file, mounts));
  for (Mount& mount : mounts) {
    if (mount.host.starts_with("~/")) mount.host.replace(0, 1, home);
  }
  return mounts;
}

SpecPaths::SpecPaths(std::string_view spec_path, std::vector<Mount> mounts)
    : folder_(FolderOf(spec_path)), mounts_(std::move(mounts)) {
  for (Mount& mount : mounts_) mount.container = NormalPath(mount.container);
  std::ranges::stable_sort(mounts_, std::greater(), [](const Mount& mount) {
    return mount.container.size();
  });
}

std::vector<std::string> SpecPaths::Candidates(std::string_view written,
                                               bool as_pattern) const {
  const std::string path = NormalPath(written);
  std::vector<std::string> candidates;
  const auto add = [&](const std::string& base, std::string_view below) {
    std::string candidate =
        JoinPath(as_pattern ? LiteralPattern(base) : base, below);
    // Through a link, "a/.." is not the working directory.
    if (!below.starts_with("..")) candidate = NormalPath(candidate);
    if (candidate.empty()) candidate = ".";
    if (!std::ranges::contains(candidates, candidate)) {
      candidates.push_back(std::move(candidate));
    }
  };
  for (const Mount& mount : mounts_) {
    if (IsWithin(path, mount.container))
      add(mount.host, PathBelow(path, mount.container));
  }
  add(folder_, path);
  add("", path);
  return candidates;
}

std::vector<std::string> SpecPaths::Candidates(std::string_view written) const {
  return Candidates(written, /*as_pattern=*/false);
}

std::optional<std::string> SpecPaths::FindFile(std::string_view written) const {
  return FirstThat(IsFile, Candidates(written));
}

std::optional<std::string> SpecPaths::FindFolder(
    std::string_view written) const {
  return FirstThat(IsFolder, Candidates(written));
}

std::optional<std::string> SpecPaths::FindPattern(
    std::string_view written) const {
  const auto matches_a_file = [](const std::string& pattern) {
    return std::ranges::any_of(Glob(pattern), IsFile);
  };
  return FirstThat(matches_a_file, Candidates(written, /*as_pattern=*/true));
}

std::string LiteralPattern(std::string_view path) {
  std::string pattern;
  for (const char c : path) {
    pattern += c == '*' || c == '?' || c == '[' ? fmt::format("[{}]", c)
                                                : std::string(1, c);
  }
  return pattern;
}

}  // namespace ds
