#include "formats/records/reader.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/console.h"
#include "base/files.h"
#include "base/folders.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/image/probe.h"
#include "formats/records/example.h"
#include "formats/records/manifest.h"
#include "formats/records/manifest.pb.h"
#include "formats/records/shard_name.h"
#include "formats/records/shard_sets.h"
#include "formats/records/tfrecord.h"

namespace ds {
namespace {

struct ShardContent {
  ClassNumbers classes;
  bool lists_classes = false;  // TAO's shards do not, so theirs have no order.
  std::vector<Sample> samples;
  std::vector<Problem> problems;

  // A shard's faults of one kind make one problem.
  void Note(std::string_view rule, absl::Status status) {
    const auto same = std::ranges::find(problems, rule, &Problem::rule);
    if (same == problems.end()) {
      problems.push_back({rule, std::move(status)});
    } else {
      ++same->count;
    }
  }
};

// Nothing unless the manifest describes this very file.
std::optional<ShardContent> ReadFromManifest(const records::Manifest& manifest,
                                             const InputFile& file) {
  const records::Shard* shard = FindShard(manifest, file);
  if (shard == nullptr) return std::nullopt;
  ShardContent content{.lists_classes = true};
  for (const std::string& name : manifest.classes()) content.classes.Add(name);
  content.samples.reserve(shard->entries_size());
  for (const std::string& entry : shard->entries()) {
    absl::StatusOr<Sample> sample =
        DecodeEntry(entry, content.classes.names().size(), file.size());
    if (!sample.ok()) return std::nullopt;
    sample->record->index = content.samples.size();
    content.samples.push_back(*std::move(sample));
  }
  return content;
}

void AddRecord(DecodedRecord record, std::string_view payload,
               const RecordReader& reader, ShardContent& content) {
  Sample& sample = content.samples.emplace_back(std::move(record.sample));
  sample.record->index = reader.index();
  sample.record->offset = reader.offset();
  if (record.image.empty()) return;
  sample.image = {.offset = reader.offset() + kRecordHeadBytes +
                            (record.image.data() - payload.data()),
                  .length = std::ssize(record.image),
                  .hash = HashBytes(record.image)};
  if (const auto header = ReadImageHeader(record.image); header.ok()) {
    sample.header = *header;
  } else {
    content.problems.push_back({"image-unreadable",
                                reader.Fault(MessageOf(header.status())),
                                static_cast<int>(content.samples.size()) - 1});
  }
}

absl::StatusOr<ShardContent> ReadEveryRecord(const InputFile& file) {
  ShardContent content;
  bool may_end_here = true;
  RecordReader reader(file);
  while (!reader.AtEnd()) {
    may_end_here = true;  // One fault is enough for one record.
    const absl::StatusOr<std::string_view> payload = reader.Next();
    if (!payload.ok()) {
      if (ExitCodeOf(payload.status()) != 1) return payload.status();
      content.Note("record-corrupt", payload.status());
      continue;
    }
    absl::StatusOr<DecodedRecord> record =
        DecodeRecord(*payload, content.classes);
    if (!record.ok()) {
      const absl::Status& fault = record.status();
      if (ExitCodeOf(fault) != 1) return WithLocation(fault, {file.path()});
      content.Note("record-schema",
                   WithHint(reader.Fault(MessageOf(fault)), HintOf(fault)));
      continue;
    }
    content.lists_classes |= record->marks.is_first;
    may_end_here = !content.lists_classes || record->marks.checksum;
    AddRecord(*std::move(record), *payload, reader, content);
  }
  if (!may_end_here) {
    content.Note("record-corrupt",
                 reader.Fault("the file ends after it, but more were written"));
  }
  return content;
}

absl::StatusOr<ShardContent> ReadShard(const std::string& path,
                                       const records::Manifest& manifest) {
  ShardContent nothing;
  if (IsFolder(path)) {
    nothing.Note("records-foreign-file",
                 BadInput({path}, "this is a folder, not a shard"));
    nothing.problems.back().understood = true;
    return nothing;
  }
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  const ShardName name = ShardName::Parse(NameOf(path));
  if (file.size() == 0 && IsShardName(NameOf(path))) {
    // TAO leaves shards empty, and so do we under its names, but only there.
    const auto listed = std::ranges::find(manifest.shards(), NameOf(path),
                                          &records::Shard::name);
    const bool was_filled =
        !name.is_tao ||
        (listed != manifest.shards().end() && listed->size() > 0);
    nothing.Note(
        was_filled ? "record-corrupt" : "shard-empty",
        BadInput({path}, "the shard {}",
                 was_filled ? "has lost all its records" : "is empty"));
  } else if (auto content = ReadFromManifest(manifest, file)) {
    return *std::move(content);
  } else if (std::optional<Problem> pointer = LfsPointerProblem(file)) {
    nothing.problems.push_back(*std::move(pointer));
  } else if (IsShardName(NameOf(path)) || StartsAsRecords(file)) {
    return ReadEveryRecord(file);
  } else {
    nothing.Note("records-foreign-file",
                 BadInput({path}, "this is not a shard"));
    nothing.problems.back().understood = true;
  }
  return nothing;
}

// By path. Those that are missing or damaged are empty.
absl::StatusOr<std::map<std::string, records::Manifest>> ReadManifests(
    const std::vector<std::string>& shards, std::vector<Problem>& problems) {
  std::map<std::string, records::Manifest> manifests;
  for (const std::string& shard : shards) {
    const auto [entry, is_new] = manifests.try_emplace(ManifestPathOf(shard));
    auto& [path, manifest] = *entry;
    if (!is_new || !IsFile(path)) continue;
    absl::Status status = ReadManifest(path, manifest);
    if (status.ok()) continue;
    if (ExitCodeOf(status) != 1) return status;
    manifest.Clear();
    if (const auto file = InputFile::Open(path);
        file.ok() && LfsPointerProblem(*file)) {
      continue;
    }
    problems.push_back(
        {.rule = "record-corrupt",
         .status = WithHint(status,
                            "the shards are read without this manifest, more "
                            "slowly; remove it, or convert again"),
         .understood = true});
  }
  return manifests;
}

// The names of shards show a gap in a split or fold, but only the manifest
// knows of one that is gone altogether.
void CheckSplitsRemain(const std::string& path,
                       const records::Manifest& manifest,
                       const std::vector<std::string>& shards,
                       std::vector<Problem>& problems) {
  const auto part_of = [](std::string_view shard) {
    const ShardName name = ShardName::Parse(NameOf(shard));
    return std::pair(name.prefix, name.fold.index);
  };
  std::set<std::pair<std::string, int>> seen;
  for (const std::string& shard : shards) {
    if (ManifestPathOf(shard) == path) seen.insert(part_of(shard));
  }
  for (const records::Shard& shard : manifest.shards()) {
    if (shard.size() == 0 || !seen.insert(part_of(shard.name())).second)
      continue;
    problems.push_back(
        {"shard-missing",
         WithHint(
             BadInput(
                 {JoinPath(FolderOf(path), shard.name())},
                 "the manifest lists this shard, but its whole set is gone"),
             fmt::format("copy the set here or convert again; to do without "
                         "it, remove {}",
                         path))});
  }
}

// Those that shards list, in their order, and then the rest by name.
ClassNumbers MergeClasses(const std::vector<ShardContent>& contents) {
  ClassNumbers merged;
  std::vector<std::string_view> unlisted;
  for (const ShardContent& content : contents) {
    for (const std::string& name : content.classes.names()) {
      if (content.lists_classes) merged.Add(name);
      unlisted.push_back(name);
    }
  }
  std::ranges::sort(unlisted);
  for (const std::string_view name : unlisted) merged.Add(name);
  return merged;
}

void Append(const std::string& path, ShardContent content,
            ClassNumbers& classes, Dataset& dataset) {
  std::vector<int> labels;
  for (const std::string& name : content.classes.names()) {
    labels.push_back(classes.Add(name));
  }
  for (Problem& problem : content.problems) {
    if (problem.sample >= 0) problem.sample += dataset.samples.size();
    dataset.problems.push_back(std::move(problem));
  }
  const ShardName name = ShardName::Parse(NameOf(path));
  const bool names_split =
      !name.is_tao && (name.prefix == kTrainSplit || name.prefix == kValSplit ||
                       name.prefix == kTestSplit);
  for (Sample& sample : content.samples) {
    sample.label_path = path;
    if (sample.image.length != ImageSource::kWholeFile) {
      sample.image.path = path;
    }
    if (names_split) sample.split = name.prefix;
    if (name.fold.count > 0) sample.record->fold = name.fold.index;
    for (Object& object : sample.objects) {
      if (object.label >= 0) object.label = labels[object.label];
    }
    dataset.samples.push_back(std::move(sample));
  }
}

// The extension with which `stem` names a file; `wanted` if that is one.
std::optional<std::string> ExtensionAt(const std::string& stem,
                                       const std::string& wanted,
                                       Folders& folders) {
  const auto& entries = folders.List(FolderOf(stem));
  if (!entries.ok()) return std::nullopt;
  const std::string start = fmt::format("{}.", NameOf(stem));
  std::optional<std::string> found;
  for (auto entry =
           std::ranges::lower_bound(*entries, start, {}, &FolderEntry::name);
       entry != entries->end() && entry->name.starts_with(start); ++entry) {
    std::string extension = entry->name.substr(start.size() - 1);
    if (extension == wanted) return extension;
    if (!found && CodecOfExtension(extension)) found = extension;
  }
  return found;
}

}  // namespace

absl::StatusOr<Dataset> ReadRecords(const std::vector<std::string>& shards,
                                    Shards scope) {
  Dataset dataset{.format = Format::kRecords};
  if (!shards.empty()) dataset.root = FolderOf(shards.front());
  std::vector<ShardContent> contents(shards.size());
  {
    ASSIGN_OR_RETURN(const auto manifests,
                     ReadManifests(shards, dataset.problems));
    for (const auto& [path, manifest] : manifests) {
      if (scope == Shards::kChosen) break;
      CheckSplitsRemain(path, manifest, shards, dataset.problems);
    }
    Progress progress("Reading", std::ssize(shards), "shards");
    RETURN_IF_ERROR(TryParallelFor(shards.size(), [&](size_t i) {
      ASSIGN_OR_RETURN(
          contents[i],
          ReadShard(shards[i], manifests.at(ManifestPathOf(shards[i]))));
      progress.Advance();
      return absl::OkStatus();
    }));
  }
  ClassNumbers classes = MergeClasses(contents);
  size_t count = 0;
  for (const ShardContent& content : contents) count += content.samples.size();
  dataset.samples.reserve(count);
  for (size_t i = 0; i < shards.size(); ++i) {
    Append(shards[i], std::move(contents[i]), classes, dataset);
  }
  dataset.classes = classes.names();
  std::ranges::move(CheckShardSets(shards, dataset.samples),
                    std::back_inserter(dataset.problems));
  return dataset;
}

void LocateImages(const std::string& folder, std::string_view extension,
                  Dataset& dataset) {
  const std::string wanted = fmt::format(
      "{}{}", extension.empty() || extension.starts_with('.') ? "" : ".",
      extension);
  Folders folders;
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    Sample& sample = dataset.samples[i];
    if (!sample.image.path.empty() || !sample.record) continue;
    const std::string stem =
        NormalPath(folder.empty() ? sample.name : folder + "/" + sample.name);
    if (const auto found = ExtensionAt(stem, wanted, folders)) {
      sample.image.path = stem + *found;
      sample.name += *found;
      continue;
    }
    dataset.problems.push_back(
        {"record-image-missing",
         BadInput({sample.label_path}, "{}: there is no image {}{}",
                  ToString(*sample.record), stem,
                  wanted.empty() ? ".*" : wanted),
         i});
  }
}

std::string ToString(const RecordPlace& place) {
  return fmt::format("record {} at byte {}", place.index,
                     WithCommas(place.offset));
}

}  // namespace ds
