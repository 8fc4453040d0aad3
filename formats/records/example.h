// One sample as a tf.train.Example, and back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/string_map.h"
#include "formats/dataset/dataset.h"

namespace ds {

// Class names, numbered in the order in which they are met.
class ClassNumbers {
 public:
  int Add(std::string_view name);

  // As Add, but DontCare is kNoClass unless it has been added.
  int LabelOf(std::string_view name);

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  StringMap<int> numbers_;
};

// What some records say of their shard, so that it needs no manifest.
struct ShardMarks {
  // The first record gives the format's version and lists the classes.
  bool is_first = false;
  // The last one has a checksum of the checksums before it.
  std::optional<uint32_t> checksum;
};

struct ClassSpelling {
  std::vector<std::string> classes;
  std::string dont_care = "DontCare";
};

// A whole record. `sample` has its record's place, a declared size and boxes
// that are corners; its name has an extension. The image ends the payload.
std::string EncodeRecord(const Sample& sample, std::string_view image,
                         const ClassSpelling& spelling,
                         const ShardMarks& marks);

struct DecodedRecord {
  Sample sample;           // Its name, sizes and objects.
  std::string_view image;  // A part of the payload; empty in TAO's records.
  ShardMarks marks;
};

// Bad input means that the payload is not one of our examples or TAO's. Any
// other failure means that a newer release wrote it.
absl::StatusOr<DecodedRecord> DecodeRecord(std::string_view payload,
                                           ClassNumbers& classes);

}  // namespace ds
