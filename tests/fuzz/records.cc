// The first byte picks a shard, one Example, or a manifest beside a sound
// shard.
#include <cmath>
#include <cstring>

#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "formats/image/probe.h"
#include "formats/records/example.h"
#include "formats/records/example.pb.h"
#include "formats/records/reader.h"
#include "formats/records/tfrecord.h"
#include "tests/fuzz/target.h"
#include "tests/support/tao_records.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

enum Kind : char { kShard, kExample, kManifest, kKinds };

constexpr char kShardName[] = "train-00000-of-00001.tfrecord";
constexpr size_t kFrameBytes = kRecordHeadBytes + kRecordTailBytes;

std::string Stored(std::string_view name) {
  return ReadFile(JoinPath(SourcePath("tests/formats/records/version1"), name))
      .value();
}

// Of the first record, as far as `bytes` hold it. They have its frame.
std::string_view PayloadOf(std::string_view bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  return bytes.substr(kRecordHeadBytes, bytes.size() - kFrameBytes)
      .substr(0, length);
}

// One object, as an outline. Protobuf merges messages that follow each other.
std::string Outlined() {
  records::Example outline;
  for (const std::string axis : {"x", "y", "index"}) {
    records::NamedFeature& list = *outline.mutable_features()->add_feature();
    list.set_key("target/coordinates/" + axis);
    for (const float value : {1.f, 5.f}) {
      list.mutable_value()->mutable_float_list()->add_value(
          axis == "index" ? 0 : value);
    }
  }
  return std::string(PayloadOf(TaoRecord("a", {"car"}))) +
         outline.SerializeAsString();
}

std::vector<std::string> Seeds() {
  const auto seed = [](Kind kind, std::string_view bytes) {
    return std::string(1, kind).append(bytes);
  };
  return {
      seed(kShard, Stored(kShardName)),
      seed(kShard, TaoRecord("a", {"van", "dontcare"}) + TaoRecord("b", {})),
      seed(kExample, PayloadOf(Stored(kShardName))), seed(kExample, Outlined()),
      seed(kManifest, PayloadOf(Stored(".manifest")))};
}

// With the right checksums in each record that the bytes hold whole.
std::string Resealed(std::string_view bytes) {
  std::string shard;
  while (bytes.size() >= kFrameBytes) {
    const std::string record = RecordOfBytes(PayloadOf(bytes));
    if (!bytes.starts_with(record.substr(0, sizeof(uint64_t)))) break;
    shard += record;
    bytes.remove_prefix(record.size());
  }
  return shard.append(bytes);
}

void CheckObjects(const Sample& sample, size_t class_count) {
  for (const Object& object : sample.objects) {
    DS_CHECK(object.label >= Object::kNoClass &&
             object.label < static_cast<int>(class_count));
    for (const float value : object.written.values) {
      DS_CHECK(std::isfinite(value));
    }
  }
}

absl::Status ReadExample(std::string_view payload) {
  ClassNumbers classes;
  ASSIGN_OR_RETURN(DecodedRecord record, DecodeRecord(payload, classes));
  CheckObjects(record.sample, classes.names().size());
  // What has been read can be written, as a conversion would, and read again.
  record.sample.declared_size = Size{1, 1};
  const std::string written =
      EncodeRecord(record.sample, record.image, {classes.names()}, {true});
  ClassNumbers others;
  const absl::StatusOr<DecodedRecord> again =
      DecodeRecord(PayloadOf(written), others);
  DS_CHECK(again.ok() && again->image == record.image &&
           again->sample.objects.size() == record.sample.objects.size());
  return absl::OkStatus();
}

// The manifest's sources are left alone: their paths could name any file.
absl::Status ReadFolder(const std::string& shard, std::string_view manifest) {
  const std::string folder =
      JoinPath(FuzzFolder(), manifest.empty() ? "scanned" : "indexed");
  const std::string path = JoinPath(folder, kShardName);
  DS_CHECK(MakeFolders(folder).ok() && WriteFile(path, shard).ok());
  DS_CHECK(manifest.empty() ||
           WriteFile(JoinPath(folder, ".manifest"), manifest).ok());
  ASSIGN_OR_RETURN(const Dataset dataset, ReadRecords({path}, Shards::kAll));
  for (const Problem& problem : dataset.problems) {
    DS_CHECK(problem.sample < std::ssize(dataset.samples));
  }
  for (const Sample& sample : dataset.samples) {
    CheckObjects(sample, dataset.classes.size());
    DS_CHECK(!sample.header || CheckImageSize(*sample.size()).ok());
    const ImageSource& image = sample.image;
    if (image.length == ImageSource::kWholeFile) continue;
    DS_CHECK(image.offset > 0 &&
             image.length <= std::ssize(shard) - image.offset);
    RETURN_IF_ERROR(ReadImageBytes(image).status());
  }
  return dataset.problems.empty() ? absl::OkStatus()
                                  : dataset.problems.front().status;
}

absl::Status Read(std::string_view bytes) {
  if (bytes.empty()) return BadInput({}, "no bytes");
  const int kind = static_cast<uint8_t>(bytes[0]) % kKinds;
  bytes.remove_prefix(1);
  if (kind == kExample) return ReadExample(bytes);
  if (kind == kShard) return ReadFolder(Resealed(bytes), "");
  static const std::string shard = Stored(kShardName);
  return ReadFolder(shard, RecordOfBytes(bytes));
}

}  // namespace

const FuzzTarget kRecordsTarget = {"records", Seeds, Read};

}  // namespace ds
