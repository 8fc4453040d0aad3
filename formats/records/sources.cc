#include "formats/records/sources.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/folders.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "formats/image/probe.h"
#include "formats/records/manifest.h"
#include "formats/records/manifest.pb.h"

namespace ds {
namespace {

// A folder, and an extension.
using Kind = std::pair<std::string_view, std::string_view>;

Kind KindOf(std::string_view path) {
  return {FolderOf(path), ExtensionOf(path)};
}

// Counts what a new conversion would take from a folder: its images, or the
// labels of known ones. Notes and specs that are saved there do not count.
class FileCounter {
 public:
  explicit FileCounter(const records::Sources& sources) {
    for (const records::SourceFile& file : sources.files()) {
      if (CodecOfExtension(ExtensionOf(file.path()))) {
        stems_.insert(StemOf(file.path()));
      }
    }
  }

  int64_t Count(const std::string& folder, std::string_view extension) const {
    const bool are_images = CodecOfExtension(extension).has_value();
    return std::ranges::count_if(
        Disk().List(folder).value_or(std::vector<FolderEntry>()),
        [&](const FolderEntry& entry) {
          return entry.name.ends_with(extension) &&
                 !entry.name.starts_with('.') &&
                 (are_images || stems_.contains(StemOf(entry.name)));
        });
  }

 private:
  absl::flat_hash_set<std::string_view, StringHash> stems_;
};

enum class State : uint8_t { kSame, kChanged, kAbsent };

State StateOf(const std::string& path, const records::SourceFile& was) {
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return State::kAbsent;
  if (file->size() != was.size()) {
    return LfsPointerProblem(*file) ? State::kSame : State::kChanged;
  }
  if (file->modified_ns() == was.modified_ns()) return State::kSame;
  const absl::StatusOr<std::string> bytes = file->Read(0, file->size());
  return bytes.ok() && HashBytes(*bytes) == was.hash() ? State::kSame
                                                       : State::kChanged;
}

}  // namespace

absl::StatusOr<std::string> ReadAndStamp(const std::string& path,
                                         FileStamp& stamp) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(std::string bytes, file.Read(0, file.size()));
  stamp = {file.size(), file.modified_ns(), HashBytes(bytes)};
  return bytes;
}

absl::Status DescribeSources(const Dataset& dataset,
                             const std::vector<FileStamp>& images,
                             const std::vector<std::string>& others,
                             const std::string& folder,
                             records::Sources& sources) {
  std::vector<std::pair<const std::string*, FileStamp>> files;
  absl::flat_hash_set<std::string_view, StringHash> seen;
  const auto add = [&](const std::string& path, const FileStamp& stamp) {
    if (!path.empty() && seen.insert(path).second) {
      files.emplace_back(&path, stamp);
    }
  };
  for (const std::string& path : dataset.index_files) add(path, {});
  for (const std::string& path : others) add(path, {});
  const size_t index_count = files.size();
  for (size_t i = 0; i < images.size(); ++i) {
    const Sample& sample = dataset.samples[i];
    if (images[i].size < 0) continue;
    add(sample.image.path, images[i]);
    if (!sample.record) add(sample.label_path, {});
  }
  RETURN_IF_ERROR(TryParallelFor(files.size(), [&](size_t i) {
    auto& [path, stamp] = files[i];
    return stamp.size < 0 ? ReadAndStamp(*path, stamp).status()
                          : absl::OkStatus();
  }));

  // Relative paths let a project be moved or cloned as a whole.
  const std::string root = RealPath(dataset.root.empty() ? "." : dataset.root);
  sources.set_root(std::filesystem::path(root).lexically_relative(
      RealPath(folder.empty() ? "." : folder)));
  const std::string here = RealPath(".");
  std::set<Kind> kinds;
  for (const auto& [path, stamp] : files) {
    records::SourceFile& file = *sources.add_files();
    file.set_path(IsWithin(*path, dataset.root)
                      ? std::string(PathBelow(*path, dataset.root))
                      : JoinPath(here, *path));
    file.set_size(stamp.size);
    file.set_modified_ns(stamp.modified_ns);
    file.set_hash(stamp.hash);
    if (std::cmp_greater(sources.files_size(), index_count)) {
      kinds.insert(KindOf(file.path()));
    }
  }
  const FileCounter counter(sources);
  for (const auto& [path, extension] : kinds) {
    records::SourceFolder& kind = *sources.add_folders();
    kind.set_path(path.data(), path.size());
    kind.set_extension(extension.data(), extension.size());
  }
  ParallelFor(kinds.size(), [&](size_t i) {
    records::SourceFolder& kind = *sources.mutable_folders(i);
    kind.set_count(
        counter.Count(JoinPath(root, kind.path()), kind.extension()));
  });
  return absl::OkStatus();
}

absl::StatusOr<SourceChanges> FindSourceChanges(
    const std::string& manifest, const std::vector<std::string>& shards) {
  records::Manifest content;
  RETURN_IF_ERROR(ReadManifest(manifest, content));
  if (std::ranges::none_of(shards, [&](const std::string& shard) {
        const absl::StatusOr<InputFile> file = InputFile::Open(shard);
        return file.ok() && FindShard(content, *file) != nullptr;
      })) {
    return SourceChanges();
  }
  const records::Sources& sources = content.sources();
  SourceChanges changes{.command = content.command()};
  const std::string real_root =
      RealPath(JoinPath(FolderOf(manifest), sources.root()));
  if (!IsFolder(real_root)) return changes;
  const std::string root(PathBelow(real_root, RealPath(".")));

  std::vector<State> states(sources.files_size());
  ParallelFor(states.size(), [&](size_t i) {
    const records::SourceFile& file = sources.files(i);
    states[i] = StateOf(JoinPath(root, file.path()), file);
  });
  std::set<Kind> present;
  for (size_t i = 0; i < states.size(); ++i) {
    if (states[i] == State::kAbsent) continue;
    present.insert(KindOf(sources.files(i).path()));
  }
  for (size_t i = 0; i < states.size(); ++i) {
    const std::string& path = sources.files(i).path();
    if (states[i] == State::kChanged) {
      changes.changed.push_back(JoinPath(root, path));
    } else if (states[i] == State::kAbsent && present.contains(KindOf(path))) {
      changes.removed.push_back(JoinPath(root, path));
    }
  }
  const FileCounter counter(sources);
  for (const records::SourceFolder& kind : sources.folders()) {
    if (!present.contains({kind.path(), kind.extension()})) continue;
    const std::string folder = JoinPath(root, kind.path());
    const int64_t more = counter.Count(folder, kind.extension()) -
                         std::max<int64_t>(kind.count(), 0);
    if (more > 0) changes.grown.emplace_back(folder, more);
  }
  return changes;
}

}  // namespace ds
