#include "formats/labels/layout/path_repair.h"

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/layout/folder_names.h"
#include "formats/open_dataset.h"

namespace ds {
namespace {

// No real path is deeper, and each level is another try.
constexpr size_t kMaxParts = 64;

std::string WithSlashes(std::string_view written) {
  std::string path(written);
  std::ranges::replace(path, '\\', '/');
  return NormalPath(path);
}

// Equal for names that differ in letter case, Unicode form or image extension,
// and for "val" and "valid".
std::string LooseName(std::string_view name) {
  if (IsImageName(name)) return Folded(StemOf(name)) + "/image";
  const FolderMeaning meaning = MeaningOf(name);
  if (meaning.split.empty() || meaning.holds_images || meaning.holds_labels) {
    return Folded(name);
  }
  return fmt::format("{}{}/{}", meaning.split, meaning.digits,
                     ExtensionOf(name));
}

}  // namespace

bool IsPlaceholder(std::string_view path) {
  const std::string lower = LowerCase(path);
  const auto has = [&](std::string_view text) { return lower.contains(text); };
  return path.starts_with('~') || has("$") || has("<") || has("{") ||
         has("path/to") || has("path_to") || path.contains("EXPERIMENT_DIR");
}

PathFinder::PathFinder(Folders& folders, std::vector<std::string> starts,
                       Exists exists)
    : folders_(folders),
      starts_(std::move(starts)),
      real_start_(RealPath(starts_[0]) + '/'),
      exists_(std::move(exists)) {}

std::optional<std::string> PathFinder::MatchLoosely(std::string folder,
                                                    std::string_view path) {
  if (path.starts_with('/')) folder = "/";
  for (const std::string_view part : PartsOf(path)) {
    std::string exact = NormalPath(JoinPath(folder, part));
    const auto& entries = folders_.List(folder);
    if (!entries.ok()) return std::nullopt;
    if (part == ".." || folders_.Has(exact)) {
      folder = std::move(exact);
      continue;
    }
    auto [names, is_new] = loose_names_.try_emplace(folder);
    if (is_new) {
      for (const FolderEntry& entry : *entries) {
        const auto [name, is_only] =
            names->second.emplace(LooseName(entry.name), entry.name);
        if (!is_only) name->second.clear();
      }
    }
    const auto name = names->second.find(LooseName(part));
    if (name == names->second.end() || name->second.empty())
      return std::nullopt;
    folder = JoinPath(folder, name->second);
  }
  return folder;
}

std::optional<std::string> PathFinder::FindBelowStarts(std::string_view path,
                                                       bool loosely) {
  for (const std::string& start : starts_) {
    std::optional<std::string> found =
        loosely ? MatchLoosely(start, path) : NormalPath(JoinPath(start, path));
    if (found && exists_(*found)) return found;
  }
  return std::nullopt;
}

FoundPath PathFinder::FindWithout(std::string_view head,
                                  std::string_view rest) {
  const bool is_customary = head == "../" || head == "data/";
  const bool is_doubled =
      !head.empty() && real_start_.ends_with(fmt::format("/{}", head));
  if (const auto found = FindBelowStarts(rest, false)) {
    if (is_customary) return {FoundPath::kAsWritten, *found};
    if (is_doubled) return {FoundPath::kDoubled, *found, std::string(rest)};
  }
  // "test/images" without its split is another folder, not the same one moved.
  if (!SplitOf(NameOf(NormalPath(head))).empty() && !rest.contains('/')) {
    return {};
  }
  const std::optional<std::string> found = FindBelowStarts(rest, true);
  if (!found) return {};
  const std::string mended = IsWithin(*found, starts_[0])
                                 ? std::string(PathBelow(*found, starts_[0]))
                                 : RealPath(*found);
  return {FoundPath::kGuessed, *found, mended.empty() ? "." : mended};
}

FoundPath PathFinder::Find(std::string_view written) {
  if (written.size() > PATH_MAX) return {};
  const std::string normal = WithSlashes(written);
  const std::string_view path = normal;
  if (auto found = FindBelowStarts(path, false)) {
    return {FoundPath::kAsWritten, *std::move(found)};
  }
  // An image that is missing from its folder is not looked for in others.
  const bool has_folder =
      IsImageName(path) && std::ranges::any_of(starts_, [&](const auto& start) {
        return folders_.IsFolder(JoinPath(start, FolderOf(path)));
      });
  for (size_t cut = 0, tries = has_folder ? 1 : kMaxParts; tries > 0; --tries) {
    FoundPath found = FindWithout(path.substr(0, cut), path.substr(cut));
    if (found.kind != FoundPath::kMissing) return found;
    cut = path.find('/', cut) + 1;
    if (cut == 0) break;
  }
  return {FoundPath::kMissing, NormalPath(JoinPath(starts_[0], path))};
}

FoundPath PathFinder::FindImage(std::string_view written) {
  if (written.size() > PATH_MAX) return {};
  const std::string path = WithSlashes(written);
  const auto known = known_folders_.find(FolderOf(path));
  if (known == known_folders_.end()) {
    FoundPath found = Find(path);
    // A wrong name says nothing against its folder.
    if (found.kind != FoundPath::kMissing &&
        NameOf(found.path) == NameOf(path)) {
      known_folders_.emplace(
          FolderOf(path),
          FoundPath{found.kind, std::string(FolderOf(found.path)),
                    std::string(FolderOf(found.mended))});
    }
    return found;
  }
  const FoundPath& folder = known->second;
  FoundPath found{folder.kind, JoinPath(folder.path, NameOf(path))};
  if (!exists_(found.path)) {
    const auto similar = MatchLoosely(folder.path, NameOf(path));
    if (!similar || !exists_(*similar))
      return {FoundPath::kMissing, found.path};
    found = {FoundPath::kGuessed, *similar};
  }
  if (found.kind == FoundPath::kAsWritten) return found;
  found.mended = JoinPath(
      folder.kind == FoundPath::kAsWritten ? FolderOf(path) : folder.mended,
      NameOf(found.path));
  return found;
}

Problem* ReportPath(TextFile& file, std::string_view part,
                    std::string_view written, const FoundPath& found) {
  if (found.kind == FoundPath::kAsWritten) return nullptr;
  TextFile::Fault fault{.rule = "path-not-found",
                        .message = Quoted(written) + " does not exist",
                        .understood = found.kind != FoundPath::kMissing};
  if (found.kind == FoundPath::kDoubled) {
    fault.rule = "path-doubled";
    fault.message = Quoted(written) + " repeats the folder that it starts in";
  } else if (IsPlaceholder(written)) {
    fault.rule = "path-placeholder";
    fault.message =
        Quoted(written) + " is a placeholder, which nothing expands";
  }
  if (fault.understood) {
    fault.hint = "write " + Quoted(found.mended);
  } else if (fault.rule == "path-not-found" && !found.path.empty() &&
             found.path != written) {
    fault.message += fmt::format(" (looked for {}, and nearby)", found.path);
  }
  Problem& problem = file.Report(part, fault);
  // Characters that would need quoting or escaping are left to a person.
  if (fault.understood && !part.empty() &&
      found.mended.find_first_of("\"'\\#,:") == part.npos) {
    problem.mend.push_back(file.Replace(part, found.mended));
    problem.mend_is_safe = found.kind == FoundPath::kDoubled;
  }
  return &problem;
}

std::vector<std::string> DarknetStarts(std::string_view folder) {
  constexpr int kParents = 3;
  std::vector<std::string> starts = {std::string(folder)};
  for (int i = 0; i < kParents; ++i) {
    starts.push_back(NormalPath(JoinPath(starts.back(), "..")));
  }
  starts.emplace_back();
  return starts;
}

}  // namespace ds
