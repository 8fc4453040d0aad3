#include "formats/spec/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/status.h"
#include "base/text.h"
#include "formats/spec/schema/dsnet.pb.h"

namespace ds {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// "(0, 1]" or "[1, inf)". An infinite end leaves that of `interval`.
void Narrow(std::string_view text, Interval& interval) {
  if (text.empty()) return;
  const size_t comma = text.find(',');
  interval.low = ParseNumber(text.substr(1, comma - 1)).value();
  interval.has_low = text.front() == '[';
  const std::string_view high = text.substr(comma + 2, text.size() - comma - 3);
  if (high == "inf") return;
  interval.high = ParseNumber(high).value();
  interval.has_high = text.back() == ']';
}

void DescribeBlock(const Descriptor& message, FieldSchema& block);

void DescribeType(const FieldDescriptor& source, FieldSchema& field) {
  switch (source.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      DescribeBlock(*source.message_type(), field);
      return;
    case FieldDescriptor::CPPTYPE_STRING:
      field.type = FieldType::kString;
      field.usual = source.default_value_string();
      return;
    case FieldDescriptor::CPPTYPE_BOOL:
      field.type = FieldType::kBool;
      return;
    case FieldDescriptor::CPPTYPE_ENUM:
      field.type = FieldType::kEnum;
      for (int i = 0; i < source.enum_type()->value_count(); ++i) {
        field.choices.push_back(source.enum_type()->value(i)->name());
      }
      field.usual = field.choices.front();
      return;
    case FieldDescriptor::CPPTYPE_FLOAT:
      field.type = FieldType::kReal;
      if (!source.has_default_value()) return;
      field.usual = fmt::format("{}", source.default_value_float());
      break;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      field.type = FieldType::kReal;
      return;
    case FieldDescriptor::CPPTYPE_UINT32:
      field.type = FieldType::kInteger;
      field.range = {0, UINT32_MAX, true, true};
      if (!source.has_default_value()) return;
      field.usual = std::to_string(source.default_value_uint32());
      break;
    default:
      DS_CHECK(source.cpp_type() == FieldDescriptor::CPPTYPE_INT32);
      field.type = FieldType::kInteger;
      return;
  }
  field.usual_number = ParseNumber(field.usual).value();
}

FieldSchema DescribeField(const FieldDescriptor& source) {
  const auto& options = source.options();
  FieldSchema field = {.name = source.name(),
                       .required = source.is_required(),
                       .repeated = source.is_repeated(),
                       .is_map = source.is_map(),
                       .harmless = options.GetExtension(schema::harmless),
                       .refused = options.GetExtension(schema::refused)};
  if (source.containing_oneof())
    field.oneof = source.containing_oneof()->name();
  DescribeType(source, field);
  for (FieldSchema& half : field.fields) half.required |= field.is_map;
  Narrow(options.GetExtension(schema::range),
         field.is_map ? field.fields.back().range : field.range);
  for (std::string_view choice :
       SplitFields(options.GetExtension(schema::choices))) {
    field.choices.emplace_back(choice);
  }
  return field;
}

void DescribeBlock(const Descriptor& message, FieldSchema& block) {
  for (int i = 0; i < message.field_count(); ++i) {
    block.fields.push_back(DescribeField(*message.field(i)));
  }
}

template <typename Message>
const FieldSchema& SchemaOf() {
  static const FieldSchema schema = [] {
    FieldSchema root;
    DescribeBlock(*Message::descriptor(), root);
    return root;
  }();
  return schema;
}

}  // namespace

bool IsExperiment(SpecKind kind) {
  return kind == SpecKind::kYolo || kind == SpecKind::kTlt2Yolo ||
         kind == SpecKind::kDetectNet || kind == SpecKind::kDsnet;
}

bool Interval::Contains(double value) const {
  return (has_low ? value >= low : value > low) &&
         (has_high ? value <= high : value < high);
}

std::string ToString(const Interval& interval) {
  if (!std::isfinite(interval.low)) return "a finite number";
  std::string text = fmt::format(
      "{} {}", interval.has_low ? "at least" : "above", interval.low);
  if (interval.high < UINT32_MAX) {
    text += fmt::format(" and {} {}", interval.has_high ? "at most" : "below",
                        interval.high);
  }
  return text;
}

const FieldSchema* FieldSchema::Find(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &FieldSchema::name);
  return found == fields.end() ? nullptr : &*found;
}

const FieldSchema& SchemaOf(SpecKind kind) {
  static const FieldSchema no_fields;
  switch (kind) {
    case SpecKind::kConversion:
      return SchemaOf<schema::Conversion>();
    case SpecKind::kYolo:
      return SchemaOf<schema::yolo::Experiment>();
    case SpecKind::kTlt2Yolo:
      return SchemaOf<schema::yolo::Tlt2Experiment>();
    case SpecKind::kDetectNet:
      return SchemaOf<schema::detectnet::Experiment>();
    case SpecKind::kDsnet:
      return SchemaOf<schema::dsnet::Experiment>();
    case SpecKind::kInference:
      return SchemaOf<schema::detectnet::Inference>();
    case SpecKind::kUnsupported:
      break;
  }
  return no_fields;
}

}  // namespace ds
