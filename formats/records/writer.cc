#include "formats/records/writer.h"

#include <fcntl.h>

#include <algorithm>
#include <future>
#include <map>
#include <span>

#include "base/console.h"
#include "base/hash.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "formats/image/probe.h"
#include "formats/records/example.h"
#include "formats/records/manifest.h"
#include "formats/records/manifest.pb.h"
#include "formats/records/shard_name.h"
#include "formats/records/sources.h"
#include "formats/records/tfrecord.h"

namespace ds {
namespace {

constexpr int64_t kBytesPerShard = 256'000'000;
constexpr int64_t kWriteBehindBytes = 4 << 20;

// Deals `samples` out in order, to `name.shard.count` shards or to one.
void AddShards(ShardName name, std::span<const int> samples,
               std::vector<ShardPlan>& shards) {
  const size_t count = std::max(name.shard.count, 1);
  for (size_t i = 0; i < count; ++i) {
    name.shard.index = i;
    // Rounding up keeps the first shard filled, where TAO looks for the keys.
    const auto start = [&](size_t shard) {
      return samples.begin() + (samples.size() * shard + count - 1) / count;
    };
    shards.push_back({ToString(name), {start(i), start(i + 1)}});
  }
}

// A sample as its record holds it, but for its place in the shard.
struct Converted {
  Sample sample;
  std::string image;
  FileStamp source;
};

// With an extension that fits the image's bytes.
std::string NameFor(std::string_view name, Codec codec) {
  const std::optional<Codec> promised = CodecOfExtension(ExtensionOf(name));
  if (promised == codec) return std::string(name);
  return fmt::format("{}{}", promised ? WithoutExtension(name) : name,
                     UsualExtension(codec));
}

class Converter {
 public:
  Converter(const Dataset& dataset, const RecordsOptions& options)
      : options_(options) {
    ClassNumbers numbers;
    for (const std::string& name : dataset.classes) {
      labels_.push_back(
          numbers.Add(options.lower_case_classes ? LowerCase(name) : name));
    }
    spelling_.classes = numbers.names();
    if (options.lower_case_classes) spelling_.dont_care = "dontcare";
  }

  const ClassSpelling& spelling() const { return spelling_; }

  absl::StatusOr<Converted> Convert(const Sample& source) const {
    DS_CHECK(source.header.has_value());
    const Size size = *source.size();
    const Fit fit = options_.fit ? options_.fit(size) : Fit{size, size, size};
    Converted result;
    ASSIGN_OR_RETURN(std::string bytes,
                     source.image.length == ImageSource::kWholeFile
                         ? ReadAndStamp(source.image.path, result.source)
                         : ReadImageBytes(source.image));
    ASSIGN_OR_RETURN(result.image,
                     FitImage(std::move(bytes), fit, options_.jpeg_quality));
    Sample& sample = result.sample;
    ASSIGN_OR_RETURN(sample.header, ReadImageHeader(result.image));
    sample.name = NameFor(source.name, sample.header->codec);
    sample.image.length = result.image.size();
    const bool is_hashed =
        result.source.size >= 0 && StaysUnchanged(*source.header, fit);
    sample.image.hash =
        is_hashed ? result.source.hash : HashBytes(result.image);
    sample.declared_size = fit.canvas;
    const bool was_fitted = source.record && source.image.offset > 0;
    sample.record = {.source_size =
                         was_fitted ? source.record->source_size : size};
    sample.objects = source.objects;
    for (Object& object : sample.objects) {
      DS_CHECK(object.label < std::ssize(labels_));
      if (object.label >= 0) object.label = labels_[object.label];
      object.written = WrittenBox::Of(fit.ToCanvas(source.BoxOf(object)));
      object.mask_area *= 1.0 * fit.content.Area() / size.Area();
    }
    return result;
  }

 private:
  const RecordsOptions& options_;
  ClassSpelling spelling_;
  std::vector<int> labels_;  // In `spelling_`, for each class of the dataset.
};

// Appends to one shard after another, and lists them in the manifest.
class ShardWriter {
 public:
  ShardWriter(const std::string& folder, records::Manifest& manifest)
      : folder_(folder), manifest_(manifest) {}

  absl::Status Open(const std::string& name) {
    ASSIGN_OR_RETURN(file_, OutputFile::Create(JoinPath(folder_, name)));
    shard_ = manifest_.add_shards();
    shard_->set_name(name);
    checksum_ = 0;
    unsent_offset_ = 0;
    return absl::OkStatus();
  }

  // Of the records so far.
  uint32_t checksum() const { return checksum_; }

  absl::Status Append(std::string_view record, Sample& sample) {
    sample.record->offset = file_->size();
    RETURN_IF_ERROR(file_->Append(record));
    sample.image.offset =
        file_->size() - kRecordTailBytes - sample.image.length;
    shard_->add_entries(EncodeEntry(sample));
    shard_->set_size(file_->size());
    shard_->set_last_checksum(LastChecksum(record));
    checksum_ =
        HashBytes(record.substr(record.size() - kRecordTailBytes), checksum_);
    // The kernel would start the disk only when we wait for it at the end.
    if (file_->size() - unsent_offset_ >= kWriteBehindBytes) {
      const int64_t end = file_->size() / kWriteBehindBytes * kWriteBehindBytes;
      RETURN_IF_ERROR(
          InBackground([file = file_->descriptor(),
                        first = std::exchange(unsent_offset_, end), end] {
            sync_file_range(file, first, end - first, SYNC_FILE_RANGE_WRITE);
            return absl::OkStatus();
          }));
    }
    return absl::OkStatus();
  }

  absl::Status Close() {
    return InBackground([file = *std::move(file_)]() mutable {
      RETURN_IF_ERROR(file.Sync());
      return file.Close();
    });
  }

  // Once it returns, the closed shards are on the disk.
  absl::Status Wait() {
    return background_.valid() ? background_.get() : absl::OkStatus();
  }

 private:
  // While the writer waits for the disk, the threads that convert run dry.
  template <typename Job>
  absl::Status InBackground(Job job) {
    RETURN_IF_ERROR(Wait());
    background_ = std::async(std::launch::async, std::move(job));
    return absl::OkStatus();
  }

  const std::string& folder_;
  records::Manifest& manifest_;
  std::optional<OutputFile> file_;
  records::Shard* shard_ = nullptr;
  uint32_t checksum_ = 0;
  int64_t unsent_offset_ = 0;
  std::future<absl::Status> background_;  // Last, since it uses the file.
};

// Gives the stamps of the images, by sample.
absl::StatusOr<std::vector<FileStamp>> WriteShards(
    const Dataset& dataset, const std::vector<ShardPlan>& shards,
    const Converter& converter, ShardWriter& writer) {
  std::vector<std::pair<const ShardPlan*, size_t>> places;
  for (const ShardPlan& shard : shards) {
    for (size_t i = 0; i < shard.samples.size(); ++i) {
      places.emplace_back(&shard, i);
    }
    if (!shard.samples.empty()) continue;
    RETURN_IF_ERROR(writer.Open(shard.name));
    RETURN_IF_ERROR(writer.Close());
  }
  std::vector<FileStamp> stamps(dataset.samples.size());
  Progress progress("Writing records", std::ssize(places), "images");
  const auto prepare = [&](size_t job) -> absl::StatusOr<OrderedStep> {
    const ShardPlan* shard = places[job].first;
    const int index = shard->samples[places[job].second];
    const bool is_first = places[job].second == 0;
    const bool is_last = places[job].second + 1 == shard->samples.size();
    const Sample& source = dataset.samples[index];
    absl::StatusOr<Converted> converted = converter.Convert(source);
    RETURN_IF_ERROR(WithLocation(converted.status(), {source.image.path}));
    // The last record has to wait for the checksum of the others.
    std::string record = is_last
                             ? ""
                             : EncodeRecord(converted->sample,
                                            std::exchange(converted->image, {}),
                                            converter.spelling(), {is_first});
    return [&, shard, index, is_first, is_last, record = std::move(record),
            converted = *std::move(converted)]() mutable {
      if (is_first) RETURN_IF_ERROR(writer.Open(shard->name));
      if (is_last) {
        record =
            EncodeRecord(converted.sample, converted.image,
                         converter.spelling(), {is_first, writer.checksum()});
      }
      RETURN_IF_ERROR(writer.Append(record, converted.sample));
      stamps[index] = converted.source;
      progress.Advance();
      return is_last ? writer.Close() : absl::OkStatus();
    };
  };
  RETURN_IF_ERROR(TryInOrder(places.size(), prepare));
  return stamps;
}

}  // namespace

std::vector<ShardPlan> PlanShards(const Dataset& dataset, int count) {
  struct Split {
    std::vector<int> samples;
    int64_t bytes = 0;
  };
  std::map<std::string_view, Split> splits;
  for (int i = 0; i < std::ssize(dataset.samples); ++i) {
    const Sample& sample = dataset.samples[i];
    Split& split = splits[sample.split.empty() ? kTrainSplit : sample.split];
    split.samples.push_back(i);
    if (sample.header) split.bytes += sample.header->byte_count;
  }
  std::vector<ShardPlan> shards;
  for (const auto& [name, split] : splits) {
    constexpr int64_t kMostThatNamesHold = 99'999;
    const int wanted =
        std::min({count > 0 ? count : split.bytes / kBytesPerShard + 1,
                  std::ssize(split.samples), kMostThatNamesHold});
    AddShards({.prefix = std::string(name), .shard = {.count = wanted}},
              split.samples, shards);
  }
  return shards;
}

std::vector<ShardPlan> PlanTaoShards(std::string_view prefix,
                                     const std::vector<std::vector<int>>& folds,
                                     int partition_count, int shard_count) {
  std::vector<ShardPlan> shards;
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    if (folds[fold].empty()) continue;
    AddShards(
        {true, std::string(prefix), {fold, partition_count}, {0, shard_count}},
        folds[fold], shards);
  }
  return shards;
}

absl::Status WriteRecords(const Dataset& dataset,
                          const std::vector<ShardPlan>& shards,
                          const std::string& folder,
                          const std::string& final_folder,
                          const RecordsOptions& options) {
  const Converter converter(dataset, options);
  records::Manifest manifest;
  manifest.set_version(kRecordsVersion);
  for (const std::string& name : converter.spelling().classes) {
    manifest.add_classes(name);
  }
  manifest.set_resize(options.resize);
  manifest.set_command(options.command);
  ShardWriter writer(folder, manifest);
  ASSIGN_OR_RETURN(const std::vector<FileStamp> stamps,
                   WriteShards(dataset, shards, converter, writer));
  RETURN_IF_ERROR(DescribeSources(dataset, stamps, options.other_sources,
                                  final_folder, *manifest.mutable_sources()));
  RETURN_IF_ERROR(writer.Wait());
  // Past what one record holds, the shards have to do without.
  if (manifest.ByteSizeLong() > kMaxPayloadBytes) return absl::OkStatus();
  return ReplaceFile(JoinPath(folder, options.manifest_name),
                     RecordOf(manifest));
}

}  // namespace ds
