#include "formats/records/manifest.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/files.h"
#include "base/paths.h"
#include "formats/image/probe.h"
#include "formats/labels/label_file.h"
#include "formats/records/columns.h"
#include "formats/records/manifest.pb.h"
#include "formats/records/shard_name.h"
#include "formats/records/tfrecord.h"

namespace ds {
namespace {

// Whether it could be that of a record in a shard of so many bytes.
bool IsSound(const records::Entry& entry, int64_t shard_size) {
  const Size size{entry.width(), entry.height()};
  return std::cmp_less_equal(entry.labels_size(), kMaxBoxesPerImage) &&
         entry.values_size() ==
             int64_t{entry.labels_size()} * std::popcount(entry.columns()) &&
         entry.codec() <= static_cast<uint32_t>(Codec::kTiff) &&
         std::min({size.width, size.height, entry.source_width(),
                   entry.source_height()}) > 0 &&
         CheckImageSize(size).ok() && entry.offset() >= 0 &&
         entry.image_offset() > entry.offset() && entry.image_length() > 0 &&
         entry.image_length() <= shard_size - entry.image_offset();
}

}  // namespace

absl::Status CheckRecordsVersion(int64_t version) {
  if (version <= kRecordsVersion) return absl::OkStatus();
  return WithHint(CannotRun("these records have format version {}, and this "
                            "release reads up to version {}",
                            version, kRecordsVersion),
                  "update dskit, or convert the dataset with this release");
}

std::string ManifestName(std::string_view prefix) {
  return fmt::format(".{}{}manifest", prefix, prefix.empty() ? "" : ".");
}

std::string ManifestPathOf(std::string_view shard) {
  const ShardName name = ShardName::Parse(NameOf(shard));
  return JoinPath(FolderOf(shard),
                  ManifestName(name.is_tao ? name.prefix : ""));
}

absl::Status ReadManifest(const std::string& path,
                          records::Manifest& manifest) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  RecordReader reader(file);
  ASSIGN_OR_RETURN(const std::string_view payload, reader.Next());
  const bool parsed = manifest.ParseFromArray(payload.data(), payload.size());
  RETURN_IF_ERROR(
      WithLocation(CheckRecordsVersion(manifest.version()), {path}));
  if (!parsed || manifest.version() == 0) {
    return reader.Fault("it is not a manifest");
  }
  return absl::OkStatus();
}

const records::Shard* FindShard(const records::Manifest& manifest,
                                const InputFile& file) {
  const auto shard = std::ranges::find(manifest.shards(), NameOf(file.path()),
                                       &records::Shard::name);
  if (shard == manifest.shards().end() || shard->size() != file.size()) {
    return nullptr;
  }
  const auto tail = file.Read(file.size() - kRecordTailBytes, kRecordTailBytes);
  return tail.ok() && LastChecksum(*tail) == shard->last_checksum() ? &*shard
                                                                    : nullptr;
}

std::string EncodeEntry(const Sample& sample) {
  records::Entry entry;
  entry.set_name(sample.name);
  entry.set_offset(sample.record->offset);
  entry.set_source_width(sample.record->source_size.width);
  entry.set_source_height(sample.record->source_size.height);
  entry.set_image_offset(sample.image.offset);
  entry.set_image_length(sample.image.length);
  entry.set_image_hash(sample.image.hash);
  const ImageHeader& header = *sample.header;
  entry.set_image_fingerprint(header.fingerprint);
  entry.set_width(header.stored_size.width);
  entry.set_height(header.stored_size.height);
  entry.set_codec(static_cast<uint32_t>(header.codec));
  entry.set_channels(header.channels);
  entry.set_bit_depth(header.bit_depth);
  entry.set_columns(UsedColumns(sample.objects));
  for (const Object& object : sample.objects) {
    entry.add_labels(object.label);
    const Row row = RowOf(object);
    for (size_t i = 0; i < row.size(); ++i) {
      if (entry.columns() >> i & 1) entry.add_values(row[i]);
    }
  }
  return entry.SerializeAsString();
}

absl::StatusOr<Sample> DecodeEntry(std::string_view bytes, int class_count,
                                   int64_t shard_size) {
  const auto damaged = [] { return BadInput({}, "an entry is damaged"); };
  records::Entry entry;
  if (!entry.ParseFromArray(bytes.data(), bytes.size()) ||
      !IsSound(entry, shard_size)) {
    return damaged();
  }
  const Size size{entry.width(), entry.height()};
  Sample sample{.name = entry.name()};
  sample.image = {.offset = entry.image_offset(),
                  .length = entry.image_length(),
                  .hash = entry.image_hash()};
  sample.declared_size = size;
  sample.header = {.stored_size = size,
                   .codec = static_cast<Codec>(entry.codec()),
                   .channels = static_cast<uint8_t>(entry.channels()),
                   .bit_depth = static_cast<uint8_t>(entry.bit_depth()),
                   .byte_count = entry.image_length(),
                   .fingerprint = entry.image_fingerprint()};
  sample.record = {
      .offset = entry.offset(),
      .source_size = {entry.source_width(), entry.source_height()}};
  sample.objects.reserve(entry.labels_size());
  const float* values = entry.values().data();
  for (const int label : entry.labels()) {
    if (label < Object::kNoClass || label >= class_count) return damaged();
    Row row = BlankRow();
    const float* value = values;
    for (size_t i = 0; i < row.size(); ++i) {
      if (entry.columns() >> i & 1) row[i] = *value++;
    }
    if (!IsFinite(row)) return damaged();
    // A later release may have added columns.
    values += std::popcount(entry.columns());
    sample.objects.push_back(ObjectOf(label, row));
  }
  return sample;
}

}  // namespace ds
