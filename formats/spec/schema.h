// The schemas in formats/spec/schema/ as plain data, so that nothing else needs
// protobuf's headers. common.proto explains what they say of a field.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace ds {

enum class SpecKind {
  kConversion,
  kYolo,
  kTlt2Yolo,
  kDetectNet,
  kDsnet,
  kInference,
  kUnsupported,  // For another of TAO's networks or tools. It has no fields.
};

// Whether the kind describes training, and so lowers into an Experiment.
bool IsExperiment(SpecKind kind);

enum class FieldType { kBlock, kString, kInteger, kReal, kBool, kEnum };

struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool has_low = false;  // Whether the end itself is inside.
  bool has_high = false;

  bool Contains(double value) const;
};

// As a phrase: "at least 1", "above 0 and at most 1".
std::string ToString(const Interval& interval);

struct FieldSchema {
  std::string name;
  FieldType type = FieldType::kBlock;
  bool required = false;
  bool repeated = false;
  bool is_map = false;  // Repeated blocks of `key` and `value`.
  std::string oneof;    // Fields of a block that share it exclude each other.

  // The schema's default as text, without quotes, and as a number.
  std::string usual;
  double usual_number = 0;
  Interval range;
  std::vector<std::string> choices;  // For an enum, its names by number.
  std::string harmless;
  std::string refused;

  std::vector<FieldSchema> fields;  // Of a block.

  // Null if the block has no such field.
  const FieldSchema* Find(std::string_view field) const;
};

// The block that is a whole spec.
const FieldSchema& SchemaOf(SpecKind kind);

}  // namespace ds
