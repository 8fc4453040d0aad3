// Most faults of records are found as they are read, and only judged here.
#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/records/manifest.h"
#include "formats/records/reader.h"
#include "formats/records/shard_name.h"
#include "formats/records/sources.h"
#include "formats/records/tfrecord.h"
#include "validate/rules/common.h"
#include "validate/rules/records/conversions.h"
#include "validate/rules/tables.h"

namespace ds {
namespace {

std::set<std::string> ShardsOf(const Dataset& dataset) {
  std::set<std::string> shards;
  for (const Sample& sample : dataset.samples) {
    if (sample.record) shards.insert(sample.label_path);
  }
  return shards;
}

// With a manifest, opening reads no record.
void CheckEveryRecord(const Evidence& evidence, Reporter& report) {
  if (!evidence.context.deep) return;
  std::set<std::string> unread = ShardsOf(evidence.dataset);
  for (const Problem& problem : evidence.dataset.problems) {
    if (problem.rule != "record-corrupt") continue;
    unread.erase(LocationOf(problem.status).path);
  }
  const std::vector<std::string> shards(unread.begin(), unread.end());
  std::vector<Problem> problems(shards.size(),
                                {.rule = "record-corrupt", .count = 0});
  ParallelFor(shards.size(), [&](size_t i) {
    const auto note = [&](const absl::Status& status) {
      problems[i].status.Update(status);
      problems[i].count += !status.ok();
    };
    const absl::StatusOr<InputFile> file = InputFile::Open(shards[i]);
    if (!file.ok()) return note(file.status());
    for (RecordReader reader(*file); !reader.AtEnd();) {
      note(reader.Next().status());
    }
  });
  for (const Problem& problem : problems) {
    if (problem.count > 0) report.Add(problem);
  }
}

void ReportChanges(const std::string& folder, const SourceChanges& changes,
                   const Evidence& evidence, Reporter& report) {
  constexpr size_t kShown = 5;
  const std::string hint =
      changes.command.empty() ? "" : "convert again: " + changes.command;
  if (const size_t count = changes.changed.size() + changes.removed.size()) {
    Finding& finding =
        report
            .At({folder}, "{} changed since these records were made",
                Counted(count, "source file has", "source files have"))
            .Count(count)
            .Hint(hint);
    // Getting the old labels back out of records is a fair thing to do.
    if (evidence.context.target) finding.Does(Effect::kReport);
    for (const auto& [paths, note] : {std::pair(&changes.changed, "changed"),
                                      std::pair(&changes.removed, "removed")}) {
      for (const std::string& path : *paths) {
        if (finding.related.size() < kShown) finding.Also(Location{path}, note);
      }
    }
    return;
  }
  for (const auto& [source, count] : changes.grown) {
    report
        .At({folder}, "{} has gained {} since these records were made", source,
            Counted(count, "file"))
        .Grade(Severity::kWarning)
        .Does(Effect::kReport)
        .Hint(hint);
  }
}

void CheckStale(const Evidence& evidence, Reporter& report) {
  std::map<std::string, std::vector<std::string>> shards_of_manifest;
  for (const std::string& shard : ShardsOf(evidence.dataset)) {
    shards_of_manifest[ManifestPathOf(shard)].push_back(shard);
  }
  for (const auto& [manifest, shards] : shards_of_manifest) {
    // The reader has reported a manifest that is damaged.
    if (const auto changes = FindSourceChanges(manifest, shards);
        changes.ok()) {
      ReportChanges(std::string(FolderOf(manifest)), *changes, evidence,
                    report);
    }
  }
}

// Hides all but the newest of the sets under the prefix that the finding names.
void OfferToHideOlderSets(const Problem&, Finding& finding) {
  const auto totals = [](const std::string& shard) {
    const ShardName name = ShardName::Parse(NameOf(shard));
    return std::pair(name.fold.count, name.shard.count);
  };
  const std::vector<std::string> shards = ListShards(finding.at.path);
  const auto newest =
      std::ranges::max_element(shards, {}, [](const std::string& shard) {
        const absl::StatusOr<InputFile> file = InputFile::Open(shard);
        return file.ok() ? file->modified_ns() : 0;
      });
  Fix fix;
  for (const std::string& shard : shards) {
    if (totals(shard) == totals(*newest)) continue;
    fix.renames.push_back(
        {shard, JoinPath(FolderOf(shard), fmt::format(".{}", NameOf(shard)))});
  }
  if (!fix.renames.empty()) finding.Offer(std::move(fix));
}

const Rule kRecordsNoMatch = {
    .name = "records-no-match",
    .why =
        "The spec's pattern matches no shard: it lacks its *, names a folder, "
        "or the dataset has not been converted.",
    .hint = "convert the dataset with dsprep, and end the pattern with *",
    .effect = Effect::kStop,
    .safe_fix = "add the * where that finds the shards",
};

const Rule kRecordsForeignFile = {
    .name = "records-foreign-file",
    .why =
        "The pattern also matches something that is no shard, such as the "
        "PREFIX_warning.json of TAO's converter. dstrain leaves it out; TAO "
        "reads it as a corrupt record.",
    .hint = "narrow the pattern, or move the file away",
    .effect = Effect::kStop,
    .safe_fix = "narrow the pattern to PREFIX*-fold-*",
};

const Rule kRecordCorrupt = {
    .name = "record-corrupt",
    .why =
        "A killed conversion, a full disk or a bad copy has cut or changed a "
        "shard. Where a manifest vouches for a shard's size and end, only "
        "--deep checks every record.",
    .hint = "copy the shard again, or convert again",
    .effect = Effect::kStop,
    .explains = "dataset-empty split-empty",
    .check_dataset = CheckEveryRecord,
};

const Rule kShardMissing = {
    .name = "shard-missing",
    .why =
        "A shard's name says how many its set has. With some absent the "
        "pattern still matches, and training uses less data without a word.",
    .hint = "copy the whole set, or convert again",
    .effect = Effect::kStop,
};

const Rule kShardEmpty = {
    .name = "shard-empty",
    .why =
        "A fold with fewer images than shards leaves some of them empty. TAO "
        "crashes if it opens such a shard first.",
    .hint = "lower num_shards to the size of the smallest fold",
    .severity = Severity::kWarning,
    .safe_fix = "lower num_shards in a conversion spec",
    .check_spec = CheckShardCount,
};

const Rule kRecordsMixedRuns = {
    .name = "records-mixed-runs",
    .why =
        "A second conversion with other counts leaves the first one's shards "
        "in place. A pattern then reads both, so images repeat and validation "
        "leaks into training.",
    .hint = "remove the shards of the earlier conversion",
    .effect = Effect::kStop,
    .unsafe_fix = "hide the older shards, with a dot before their names",
    .explains =
        "shard-missing shard-empty split-overlap split-duplicate-leak "
        "image-duplicate",
    .judge = OfferToHideOlderSets,
};

const Rule kRecordsStale = {
    .name = "records-stale",
    .why =
        "Labels or images have changed since the conversion, and training "
        "would use the old ones. Contents are compared, so a fresh checkout is "
        "fine, and so are sources that are absent as a whole. New files in the "
        "source's folders are a warning. TAO's shards, which have no manifest, "
        "are compared with their KITTI labels when the training spec and the "
        "conversion spec are linted together. Ours are not checked once their "
        "manifest is removed.",
    .hint = "convert again with dsprep",
    .effect = Effect::kStop,
    .check_dataset = CheckStale,
    .check_spec = CompareRecordsWithLabels,
};

const Rule kRecordImageMissing = {
    .name = "record-image-missing",
    .why =
        "TAO's records hold an image's name, not its pixels. An image that has "
        "moved since fails in the middle of an epoch.",
    .hint =
        "name the folder that the conversion had as its root, or convert with "
        "dsprep, whose records hold the images",
    .effect = Effect::kStop,
    .judge = StopOnlyForPixels,
};

const Rule kRecordSchema = {
    .name = "record-schema",
    .why =
        "The records have other keys than TAO's detectors and dskit use, or "
        "their lists differ in length.",
    .hint = "convert the labelled images with dsprep",
    .effect = Effect::kStop,
    .explains = "dataset-empty split-empty",
};

}  // namespace

std::vector<const Rule*> RecordRules() {
  return {&kRecordsNoMatch, &kRecordsForeignFile, &kRecordCorrupt,
          &kShardMissing,   &kShardEmpty,         &kRecordsMixedRuns,
          &kRecordsStale,   &kRecordImageMissing, &kRecordSchema};
}

}  // namespace ds
