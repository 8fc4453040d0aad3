#include "validate/specs/named_paths.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/layout/path_repair.h"
#include "formats/records/reader.h"

namespace ds {
namespace {

constexpr size_t kMaxParts = 64;

// `tried` are the candidates of `path`. Only a mount moves an absolute one.
std::string MountHint(std::string_view path,
                      std::span<const std::string> tried) {
  if (!path.starts_with('/') || tried.size() == 1)
    return "correct it, or map a container's folder with --mount "
           "HOST=CONTAINER";
  return fmt::format(
      "correct it, or the mount in --mount or ~/.tao_mounts.json that leads it "
      "to {}",
      tried.front());
}

std::string Rejoin(std::string_view like,
                   std::span<const std::string_view> parts) {
  if (parts.empty() && !like.starts_with('/')) return ".";
  return fmt::format("{}{}", like.starts_with('/') ? "/" : "",
                     fmt::join(parts, "/"));
}

// Each way to drop a run of folders that directly repeats itself.
std::vector<std::string> WithoutRepeats(std::string_view path) {
  const std::vector<std::string_view> parts = PartsOf(path);
  std::vector<std::string> shorter;
  if (parts.size() > kMaxParts) return shorter;
  for (auto first = parts.begin(); first != parts.end(); ++first) {
    for (auto second = first + 1; second - first <= parts.end() - second;
         ++second) {
      if (!std::equal(first, second, second)) continue;
      std::vector<std::string_view> kept(parts.begin(), first);
      kept.insert(kept.end(), second, parts.end());
      shorter.push_back(Rejoin(path, kept));
    }
  }
  return shorter;
}

std::vector<std::string> FilesMatching(const std::string& pattern) {
  std::vector<std::string> files = Glob(pattern);
  std::erase_if(files, IsFolder);
  return files;
}

// A pattern that means the same from any working directory.
std::string AbsolutePattern(const std::string& pattern) {
  return JoinPath(LiteralPattern(RealPath(".")), pattern);
}

}  // namespace

std::optional<std::string> NamedPaths::LookPastRepeats(const Field& field,
                                                       const Looker& look) {
  if (std::optional<std::string> found = look(field.Text())) return found;
  for (const std::string& shorter : WithoutRepeats(field.Text())) {
    std::optional<std::string> found = look(shorter);
    if (!found) continue;
    spec_.AddMended("path-doubled", field,
                    fmt::format("{} has a part twice", field.Text()), shorter);
    return found;
  }
  return std::nullopt;
}

std::optional<std::string> NamedPaths::FindBelow(Kind kind,
                                                 std::string_view root,
                                                 const Field& field) {
  std::optional<std::string> found =
      LookPastRepeats(field, [&](std::string_view below) {
        const std::string written = JoinPath(root, below);
        return kind == Kind::kFile ? paths_.FindFile(written)
                                   : paths_.FindFolder(written);
      });
  if (!found) missing_.push_back({field, kind, JoinPath(root, field.Text())});
  found_any_ |= found.has_value();
  return found;
}

std::optional<std::string> NamedPaths::Find(Kind kind, const Field& field) {
  std::optional<std::string> found = FindBelow(kind, "", field);
  if (found) spec_.resolved[field.node()] = AbsolutePath(*found);
  return found;
}

std::vector<std::string> NamedPaths::FindShards(const Field& field) {
  const std::string& written = field.Text();
  const auto take = [&](const std::string& pattern) {
    found_any_ = true;
    spec_.resolved[field.node()] = AbsolutePattern(pattern);
    return FilesMatching(pattern);
  };
  const auto look = [&](std::string_view text) {
    return paths_.FindPattern(text);
  };
  if (const auto pattern = LookPastRepeats(field, look)) return take(*pattern);

  const std::string widened = paths_.FindFolder(written)
                                  ? JoinPath(written, "*")
                              : written.ends_with('-') ? written + "*"
                                                       : written + "-*";
  if (const auto pattern = paths_.FindPattern(widened);
      pattern &&
      std::ranges::any_of(Glob(*pattern), [](const std::string& path) {
        return IsShardName(NameOf(path));
      })) {
    spec_.AddMended("records-no-match", field,
                    fmt::format("{} matches no file without a *", written),
                    widened);
    return take(*pattern);
  }

  const std::string folder(
      FolderOf(written.substr(0, written.find_first_of("*?["))));
  const std::optional<std::string> found = paths_.FindFolder(folder);
  if (!found) {
    missing_.push_back({field, Kind::kFolder, folder});
    return {};
  }
  found_any_ = true;
  const std::vector<std::string> nearby = ListShards(*found);
  spec_.AddProblem(
      "records-no-match", field, fmt::format("{} matches no file", written),
      nearby.empty() ? "convert the dataset with dsprep first"
                     : fmt::format("the folder has shards such as {}",
                                   NameOf(nearby.front())));
  return {};
}

void NamedPaths::FindModel(const Field& field) {
  if (!field.IsSet() || field.Text().starts_with("hf:") ||
      IsEncryptedModel(field.Text())) {
    return;
  }
  Find(Kind::kFile, field);
}

std::optional<std::string> NamedPaths::WithoutOverlap(
    std::string_view root, std::string_view below) const {
  const std::vector<std::string_view> outer = PartsOf(root);
  const std::vector<std::string_view> inner = PartsOf(below);
  for (size_t shared = std::min(outer.size(), inner.size()); shared > 0;
       --shared) {
    if (!std::equal(outer.end() - shared, outer.end(), inner.begin())) continue;
    std::string shorter =
        Rejoin(root, std::span(outer).first(outer.size() - shared));
    if (paths_.FindFolder(JoinPath(shorter, below))) return shorter;
  }
  return std::nullopt;
}

std::optional<std::string> NamedPaths::Guess(const Missing& missing) const {
  const std::string& written = missing.field.Text();
  if (!written.starts_with(missing.path)) return std::nullopt;
  Folders folders;
  const FoundPath found =
      PathFinder(folders, {paths_.folder(), ""},
                 missing.kind == Kind::kFile ? IsFile : IsFolder)
          .Find(missing.path);
  if (found.mended.empty()) return std::nullopt;
  return found.mended + written.substr(missing.path.size());
}

void NamedPaths::Report(const Missing& missing) {
  const Field& field = missing.field;
  const std::vector<std::string> tried = paths_.Candidates(missing.path);
  Problem& problem = spec_.AddProblem(
      "path-not-found", field,
      fmt::format("{}: there is no {} {}", field.name(),
                  missing.kind == Kind::kFile ? "file" : "folder",
                  fmt::join(tried, " or ")),
      MountHint(missing.path, tried));
  if (spec_.at && field.node() == spec_.at->weights.node()) {
    problem.status =
        WithHint(problem.status,
                 "correct it, or give dstrain other weights with --weights "
                 "FILE|hf:NAME|none");
  }
  if (const std::optional<std::string> guess = Guess(missing)) {
    problem.status = WithHint(
        problem.status, fmt::format("did you mean {}?", SpecString(*guess)));
    problem.mend = spec_.spec.Edit(field, *guess);
  }
}

void NamedPaths::ReportMissing() {
  std::erase_if(missing_, [&](const Missing& missing) {
    if (!IsPlaceholder(missing.field.Text())) return false;
    spec_.AddProblem("path-placeholder", missing.field,
                     fmt::format("{} still has a placeholder: {}",
                                 missing.field.name(), missing.field.Text()),
                     "write the real path: nothing in a spec is expanded");
    return true;
  });
  const auto is_nearby = [&](const Missing& missing) {
    return Guess(missing).has_value();
  };
  if (found_any_ || missing_.size() < 2 ||
      std::ranges::any_of(missing_, is_nearby)) {
    for (const Missing& missing : missing_) Report(missing);
    return;
  }
  const std::string& first = missing_.front().path;
  spec_
      .AddProblem(
          "path-not-found", missing_.front().field,
          fmt::format("none of the spec's {} paths, such as {}, exists here, "
                      "so it was checked only against itself",
                      missing_.size(), first),
          MountHint(first, paths_.Candidates(first)))
      .count = missing_.size();
}

bool IsEncryptedModel(std::string_view path) {
  return path.ends_with(".tlt") || path.ends_with(".etlt");
}

}  // namespace ds
