#include "formats/records/example.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "base/paths.h"
#include "base/text.h"
#include "formats/labels/label_file.h"
#include "formats/records/columns.h"
#include "formats/records/example.pb.h"
#include "formats/records/manifest.h"
#include "formats/records/tfrecord.h"

namespace ds {
namespace {

constexpr std::string_view kId = "frame/id";
constexpr std::string_view kExtension = "frame/extension";
constexpr std::string_view kWidth = "frame/width";
constexpr std::string_view kHeight = "frame/height";
constexpr std::string_view kSourceWidth = "frame/source_width";
constexpr std::string_view kSourceHeight = "frame/source_height";
constexpr std::string_view kEncoded = "frame/encoded";
constexpr std::string_view kClass = "target/object_class";
constexpr std::string_view kVersion = "shard/version";
constexpr std::string_view kClasses = "shard/classes";
constexpr std::string_view kChecksum = "shard/checksum";

// Each feature is a dozen small allocations, which an arena makes cheap.
class ArenaExample {
 public:
  ArenaExample()
      : arena_(block_.data(), block_.size()),
        example_(*google::protobuf::Arena::CreateMessage<records::Example>(
            &arena_)) {}

  records::Example& message() { return example_; }

  records::Feature& Add(std::string_view key) {
    records::NamedFeature& named = *example_.mutable_features()->add_feature();
    named.set_key(key.data(), key.size());
    return *named.mutable_value();
  }

  void AddBytes(std::string_view key, std::string_view value) {
    Add(key).mutable_bytes_list()->add_value(value.data(), value.size());
  }

  void AddInteger(std::string_view key, int64_t value) {
    Add(key).mutable_int64_list()->add_value(value);
  }

  bool Has(std::string_view key) const {
    return &Find(key) != &records::Feature::default_instance();
  }

  // An absent feature has empty lists.
  const records::Feature& Find(std::string_view key) const {
    for (const records::NamedFeature& named : example_.features().feature()) {
      if (named.key() == key) return named.value();
    }
    return records::Feature::default_instance();
  }

  std::string_view Bytes(std::string_view key) const {
    const auto& values = Find(key).bytes_list().value();
    return values.empty() ? std::string_view() : values[0];
  }

  int64_t Integer(std::string_view key) const {
    const auto& values = Find(key).int64_list().value();
    return values.empty() ? 0 : values[0];
  }

  // Of either type, since other converters write the occlusion as a float.
  std::vector<float> Numbers(std::string_view key) const {
    const auto& floats = Find(key).float_list().value();
    const auto& integers = Find(key).int64_list().value();
    if (floats.empty()) return {integers.begin(), integers.end()};
    return {floats.begin(), floats.end()};
  }

  std::optional<Size> SizeAt(std::string_view width_key,
                             std::string_view height_key) const {
    const auto [least, most] =
        std::minmax({Integer(width_key), Integer(height_key)});
    if (least <= 0 || most > std::numeric_limits<int>::max()) return {};
    return Size{static_cast<int>(Integer(width_key)),
                static_cast<int>(Integer(height_key))};
  }

 private:
  alignas(8) std::array<char, 16384> block_;
  google::protobuf::Arena arena_;
  records::Example& example_;
};

void AddObjects(const std::vector<Object>& objects,
                const ClassSpelling& spelling, ArenaExample& example) {
  records::BytesList& names = *example.Add(kClass).mutable_bytes_list();
  std::vector<Row> rows;
  for (const Object& object : objects) {
    names.add_value(object.label == Object::kNoClass
                        ? spelling.dont_care
                        : spelling.classes[object.label]);
    rows.push_back(RowOf(object));
  }
  const uint32_t used = UsedColumns(objects);
  for (size_t i = 0; i < kColumns.size(); ++i) {
    if (kColumns[i].is_optional && (used >> i & 1) == 0) continue;
    // Even an empty list has its type.
    records::Feature& feature = example.Add(kColumns[i].key);
    if (kColumns[i].is_integer) {
      records::Int64List& list = *feature.mutable_int64_list();
      for (const Row& row : rows) list.add_value(row[i]);
    } else {
      records::FloatList& list = *feature.mutable_float_list();
      for (const Row& row : rows) list.add_value(row[i]);
    }
  }
}

absl::Status CheckDialect(const ArenaExample& example) {
  if (example.Has("target/object_class_id")) {
    return WithHint(BadInput({},
                             "TAO's converter for SSD, DSSD or RetinaNet wrote "
                             "it, with class ids and relative coordinates"),
                    "convert the labelled images with `dsprep kitti2rec`");
  }
  if (example.Has("image/encoded")) {
    return WithHint(
        BadInput({}, "it has the keys of TensorFlow's Object Detection API"),
        "export the dataset as COCO, VOC or YOLO, and convert that");
  }
  for (const std::string_view key : {kId, kClass}) {
    if (!example.Has(key)) return BadInput({}, "it has no `{}`", key);
  }
  return absl::OkStatus();
}

// TAO's loaders also take outlines, as lists of points with their objects.
absl::Status EncloseOutlines(const ArenaExample& example, std::span<Row> rows) {
  const std::vector<float> xs = example.Numbers("target/coordinates/x");
  const std::vector<float> ys = example.Numbers("target/coordinates/y");
  const std::vector<float> owners = example.Numbers("target/coordinates/index");
  if (xs.size() != ys.size() || xs.size() != owners.size()) {
    return BadInput({}, "the lists of its outlines differ in length");
  }
  for (Row& row : rows) std::fill_n(row.begin(), kCornerColumns, NAN);
  for (size_t i = 0; i < xs.size(); ++i) {
    if (std::isnan(owners[i]) || owners[i] < 0 || owners[i] >= rows.size()) {
      return BadInput({}, "a point belongs to no object");
    }
    Row& row = rows[owners[i]];
    row[0] = std::fmin(row[0], xs[i]);
    row[1] = std::fmin(row[1], ys[i]);
    row[2] = std::fmax(row[2], xs[i]);
    row[3] = std::fmax(row[3], ys[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Object>> ObjectsIn(const ArenaExample& example,
                                              ClassNumbers& classes) {
  const auto& names = example.Find(kClass).bytes_list().value();
  if (std::cmp_greater(names.size(), kMaxBoxesPerImage)) {
    return BadInput({}, "it has {}, over the limit of {}",
                    Counted(names.size(), "box", "boxes"),
                    WithCommas(kMaxBoxesPerImage));
  }
  const bool outlined = example.Has("target/coordinates/x");
  std::vector<Row> rows(names.size(), BlankRow());
  for (size_t i = 0; i < kColumns.size(); ++i) {
    const std::vector<float> values = example.Numbers(kColumns[i].key);
    if (values.empty() && (i >= kCornerColumns || outlined)) continue;
    if (values.size() != rows.size()) {
      return BadInput({}, "`{}` has {} for {}", kColumns[i].key,
                      Counted(values.size(), "value"),
                      Counted(rows.size(), "class name"));
    }
    for (size_t j = 0; j < rows.size(); ++j) rows[j][i] = values[j];
  }
  if (outlined) RETURN_IF_ERROR(EncloseOutlines(example, rows));
  std::vector<Object> objects;
  objects.reserve(rows.size());
  for (const Row& row : rows) {
    if (!IsFinite(row)) {
      return BadInput({}, "object {} has a value that is no number",
                      objects.size());
    }
    objects.push_back(ObjectOf(classes.LabelOf(names[objects.size()]), row));
    objects.back().outlined = outlined;
  }
  return objects;
}

// Protobuf does not tell where a field lay, and any copy of it is as good. Ours
// end the payload. Unlike find, memmem is never quadratic.
std::string_view FindCopy(std::string_view payload, std::string_view field) {
  if (payload.ends_with(field)) {
    return payload.substr(payload.size() - field.size());
  }
  return {static_cast<const char*>(memmem(payload.data(), payload.size(),
                                          field.data(), field.size())),
          field.size()};
}

}  // namespace

int ClassNumbers::Add(std::string_view name) {
  const auto [entry, is_new] = numbers_.try_emplace(name, names_.size());
  if (is_new) names_.emplace_back(name);
  return entry->second;
}

int ClassNumbers::LabelOf(std::string_view name) {
  const bool ignored =
      !numbers_.contains(name) && LowerCase(name) == "dontcare";
  return ignored ? Object::kNoClass : Add(name);
}

std::string EncodeRecord(const Sample& sample, std::string_view image,
                         const ClassSpelling& spelling,
                         const ShardMarks& marks) {
  ArenaExample example;
  example.AddBytes(kId, WithoutExtension(sample.name));
  example.AddBytes(kExtension, ExtensionOf(sample.name));
  example.AddInteger(kWidth, sample.declared_size->width);
  example.AddInteger(kHeight, sample.declared_size->height);
  example.AddInteger(kSourceWidth, sample.record->source_size.width);
  example.AddInteger(kSourceHeight, sample.record->source_size.height);
  AddObjects(sample.objects, spelling, example);
  if (marks.is_first) {
    example.AddInteger(kVersion, kRecordsVersion);
    records::BytesList& list = *example.Add(kClasses).mutable_bytes_list();
    for (const std::string& name : spelling.classes) list.add_value(name);
  }
  if (marks.checksum) example.AddInteger(kChecksum, *marks.checksum);
  example.AddBytes(kEncoded, image);  // Last, as the header promises.
  return RecordOf(example.message());
}

absl::StatusOr<DecodedRecord> DecodeRecord(std::string_view payload,
                                           ClassNumbers& classes) {
  ArenaExample example;
  if (!example.message().ParseFromArray(payload.data(), payload.size())) {
    return BadInput({}, "it is not a tf.train.Example");
  }
  RETURN_IF_ERROR(CheckRecordsVersion(example.Integer(kVersion)));
  RETURN_IF_ERROR(CheckDialect(example));
  DecodedRecord record{.marks = {.is_first = example.Has(kVersion)}};
  if (example.Has(kChecksum)) {
    record.marks.checksum = example.Integer(kChecksum);
  }
  for (const std::string& name : example.Find(kClasses).bytes_list().value()) {
    classes.Add(name);
  }
  Sample& sample = record.sample;
  sample.name = example.Bytes(kId);
  sample.name += example.Bytes(kExtension);
  sample.declared_size = example.SizeAt(kWidth, kHeight);
  sample.record = {.source_size =
                       example.SizeAt(kSourceWidth, kSourceHeight)
                           .value_or(sample.declared_size.value_or(Size()))};
  ASSIGN_OR_RETURN(sample.objects, ObjectsIn(example, classes));
  record.image = FindCopy(payload, example.Bytes(kEncoded));
  return record;
}

}  // namespace ds
