// The manifest's file and entries; manifest.proto has its layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/status.h"
#include "formats/dataset/dataset.h"

namespace ds {

namespace records {
class Manifest;
class Shard;
}  // namespace records

// Goes up only when older releases would misread what we write.
inline constexpr int kRecordsVersion = 1;

// Refuses a later version, as something that this release cannot do.
absl::Status CheckRecordsVersion(int64_t version);

// The manifest of a folder, or of one TAO prefix in it. The name starts with a
// dot, so that globs miss it.
std::string ManifestName(std::string_view prefix = {});

// The manifest that belongs to a shard, whether it exists or not.
std::string ManifestPathOf(std::string_view shard);

// Bad input means that it is missing or damaged.
absl::Status ReadManifest(const std::string& path, records::Manifest& manifest);

// Null unless the manifest describes this very file.
const records::Shard* FindShard(const records::Manifest& manifest,
                                const InputFile& file);

// `sample` is as ReadRecords gives it.
std::string EncodeEntry(const Sample& sample);

// Without the shard's path and what its name says.
absl::StatusOr<Sample> DecodeEntry(std::string_view bytes, int class_count,
                                   int64_t shard_size);

}  // namespace ds
