// Which shards there are, and whether they make whole sets.
#include "formats/records/shard_sets.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/folders.h"
#include "base/paths.h"
#include "base/string_map.h"
#include "base/text.h"
#include "formats/records/reader.h"
#include "formats/records/shard_name.h"
#include "formats/records/tfrecord.h"

namespace ds {
namespace {

// The names of one conversion's shards, with a star for each index.
std::string PatternOf(const ShardName& name) {
  if (!name.is_tao) {
    return fmt::format("{}-*-of-{:05}.tfrecord", name.prefix, name.shard.count);
  }
  std::string pattern = name.prefix;
  if (name.fold.count > 0) {
    pattern += fmt::format("-fold-*-of-{:03}", name.fold.count);
  }
  if (name.shard.count > 0) {
    pattern += fmt::format("-shard-*-of-{:05}", name.shard.count);
  }
  return pattern;
}

// Each fold of a COCO conversion has a shard count of its own.
bool AreFoldsOfOneRun(const ShardName& a, const ShardName& b) {
  return a.fold.count == b.fold.count && a.fold.index != b.fold.index;
}

// A glob may leave shards out on purpose, so the folder is asked, not the list.
void CheckComplete(std::string_view folder, ShardName name, Folders& folders,
                   std::vector<Problem>& problems) {
  std::vector<std::string> missing;
  for (; name.shard.index < name.shard.count; ++name.shard.index) {
    std::string path = JoinPath(folder, ToString(name));
    if (!folders.IsFile(path)) missing.push_back(std::move(path));
  }
  if (missing.empty()) return;
  problems.push_back(
      {.rule = "shard-missing",
       .status = BadInput({missing.front()}, "the set lacks {} of its {}",
                          missing.size(), Counted(name.shard.count, "shard")),
       .count = static_cast<int>(missing.size())});
}

// Within one fold, TAO repeats frames on purpose.
void CheckFoldsApart(const std::vector<Sample>& samples,
                     std::vector<Problem>& problems) {
  StringMap<const Sample*> first_of;
  std::optional<Problem> problem;
  for (const Sample& sample : samples) {
    if (sample.record->fold == RecordPlace::kNoFold) continue;
    const std::string key = fmt::format(
        "{}\n{}\n{}", FolderOf(sample.label_path),
        ShardName::Parse(NameOf(sample.label_path)).prefix, sample.name);
    const Sample& first = *first_of.try_emplace(key, &sample).first->second;
    if (first.record->fold == sample.record->fold) continue;
    if (problem) {
      ++problem->count;
      continue;
    }
    problem = {
        "records-mixed-runs",
        BadInput({sample.label_path}, "{}: `{}` is also in fold {}",
                 ToString(*sample.record), sample.name, first.record->fold)};
  }
  if (problem) problems.push_back(*std::move(problem));
}

}  // namespace

bool IsShardName(std::string_view name) {
  if (name.starts_with('.')) return false;
  const ShardName parsed = ShardName::Parse(name);
  return parsed.fold.count > 0 || parsed.shard.count > 0 ||
         name.ends_with(".tfrecord") || name.ends_with(".tfrecords") ||
         name.ends_with(".record");
}

std::vector<std::string> ListShards(const std::string& path) {
  if (const auto file = InputFile::Open(path); file.ok()) {
    if (IsShardName(NameOf(path)) || StartsAsRecords(*file)) return {path};
    return {};
  }
  const bool is_prefix = !path.empty() && !IsFolder(path);
  const std::string folder(is_prefix ? FolderOf(path) : path);
  std::vector<std::string> shards;
  for (const FolderEntry& entry :
       Disk().List(folder).value_or(std::vector<FolderEntry>())) {
    if (!entry.is_folder && IsShardName(entry.name) &&
        (!is_prefix || ShardName::Parse(entry.name).prefix == NameOf(path))) {
      shards.push_back(JoinPath(folder, entry.name));
    }
  }
  std::ranges::sort(shards);
  return shards;
}

std::vector<Problem> CheckShardSets(const std::vector<std::string>& shards,
                                    const std::vector<Sample>& samples) {
  std::set<std::pair<std::string_view, ShardName>> sets;
  for (const std::string& path : shards) {
    ShardName name = ShardName::Parse(NameOf(path));
    if (name.fold.count == 0 && name.shard.count == 0) continue;
    name.shard.index = 0;
    sets.emplace(FolderOf(path), std::move(name));
  }
  std::vector<Problem> problems;
  std::set<std::string> mixed;
  const ShardName* previous = nullptr;
  std::string previous_prefix;
  for (const auto& [folder, name] : sets) {
    std::string prefix = JoinPath(folder, name.prefix);
    if (previous != nullptr && prefix == previous_prefix &&
        !AreFoldsOfOneRun(*previous, name) && mixed.insert(prefix).second) {
      problems.push_back(
          {"records-mixed-runs",
           BadInput({prefix}, "{} and {} come from different conversions",
                    PatternOf(*previous), PatternOf(name))});
    }
    previous = &name;
    previous_prefix = std::move(prefix);
  }
  if (problems.empty()) CheckFoldsApart(samples, problems);
  Folders folders;
  for (const auto& [folder, name] : sets) {
    CheckComplete(folder, name, folders, problems);
  }
  return problems;
}

}  // namespace ds
