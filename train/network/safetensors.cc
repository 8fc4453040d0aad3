#include "train/network/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "train/network/stored_json.h"

namespace ds {
namespace {

static_assert(std::endian::native == std::endian::little);

using Json = nlohmann::json;

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr const char* kMetadataKey = "__metadata__";

struct BFloat16 {
  explicit operator float() const {
    return std::bit_cast<float>(uint32_t{bits} << 16);
  }
  uint16_t bits;
};

struct Float16 {
  explicit operator float() const {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const float size = exponent == 0 ? std::ldexp(fraction, -24)
                       : exponent != 31
                           ? std::ldexp(1024 + fraction, exponent - 25)
                       : fraction == 0 ? INFINITY
                                       : NAN;
    return bits >> 15 ? -size : size;
  }
  uint16_t bits;
};

template <typename T>
std::vector<float> ToFloats(std::string_view bytes) {
  std::vector<float> values(bytes.size() / sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof(T), sizeof(T));
    values[i] = static_cast<float>(value);
  }
  return values;
}

struct Type {
  std::string_view name;
  size_t size;
  std::vector<float> (*to_floats)(std::string_view);
};

constexpr Type kTypes[] = {
    {"F32", 4, ToFloats<float>},     {"F16", 2, ToFloats<Float16>},
    {"BF16", 2, ToFloats<BFloat16>}, {"F64", 8, ToFloats<double>},
    {"I64", 8, ToFloats<int64_t>},
};

struct Entry {
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<uint64_t> data_offsets;  // The beginning and the end.
};

DS_STORED_FIELDS(Entry, dtype, shape, data_offsets)

absl::Status ParseHeader(std::string_view text,
                         std::map<std::string, Entry>& entries,
                         std::map<std::string, std::string>& metadata) {
  Json header;
  RETURN_IF_ERROR(ParseStoredJson(text, header));
  for (const auto& [name, entry] : header.items()) {
    if (name != kMetadataKey) {
      RETURN_IF_ERROR(ReadStored(entry, entries[name]));
      continue;
    }
    for (const auto& [key, value] : entry.items()) {
      RETURN_IF_ERROR(ReadStored(value, metadata[key]));
    }
  }
  return absl::OkStatus();
}

// Takes its bytes from `unclaimed`, so that arrays which share their bytes
// cannot grow a small file without limit.
absl::StatusOr<Array> ParseArray(const std::string& name, const Entry& entry,
                                 std::string_view data, size_t& unclaimed) {
  const Type* type = std::ranges::find(kTypes, entry.dtype, &Type::name);
  if (type == std::end(kTypes)) {
    return BadInput({}, "the array {} has the type {}, which is not read", name,
                    entry.dtype);
  }
  const std::vector<uint64_t>& ends = entry.data_offsets;
  if (ends.size() != 2 || ends[0] > ends[1] || ends[1] > data.size() ||
      ends[1] - ends[0] > unclaimed) {
    return BadInput({}, "the file is cut short or damaged, in the array {}",
                    name);
  }
  const std::string_view bytes = data.substr(ends[0], ends[1] - ends[0]);
  unclaimed -= bytes.size();
  double size = type->size;  // Cannot wrap around.
  for (const int64_t side : entry.shape) size *= side < 0 ? NAN : side * 1.0;
  if (size != static_cast<double>(bytes.size())) {
    return BadInput({}, "the shape of the array {} does not fit its {} bytes",
                    name, bytes.size());
  }
  return Array{entry.shape, type->to_floats(bytes)};
}

}  // namespace

bool LooksLikeSafetensors(std::string_view bytes) {
  return bytes.size() > kLengthBytes && bytes[kLengthBytes - 1] == 0 &&
         bytes[kLengthBytes] == '{';
}

absl::StatusOr<Safetensors> ParseSafetensors(std::string_view bytes) {
  if (!LooksLikeSafetensors(bytes)) {
    return BadInput({}, "this is not a safetensors file");
  }
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  bytes.remove_prefix(kLengthBytes);
  if (length > bytes.size()) {
    return BadInput({}, "the file is cut short or damaged, in its header");
  }
  Safetensors file;
  std::map<std::string, Entry> entries;
  if (const absl::Status status =
          ParseHeader(bytes.substr(0, length), entries, file.metadata);
      !status.ok()) {
    return BadInput({}, "the header is damaged: {}", MessageOf(status));
  }
  const std::string_view data = bytes.substr(length);
  size_t unclaimed = data.size();
  for (const auto& [name, entry] : entries) {
    ASSIGN_OR_RETURN(file.arrays[name],
                     ParseArray(name, entry, data, unclaimed));
  }
  return file;
}

std::string SerializeSafetensors(
    const std::map<std::string, const Array*>& arrays,
    const std::map<std::string, std::string>& metadata) {
  Json header = {{kMetadataKey, metadata}};
  size_t size = 0;
  for (const auto& [name, array] : arrays) {
    const size_t begin = size;
    size += array->values.size() * sizeof(float);
    header[name] = Entry{"F32", array->shape, {begin, size}};
  }
  std::string text = StoredText(header);
  text.append(-text.size() % 8, ' ');  // Aligns the arrays.

  const uint64_t length = text.size();
  std::string bytes(reinterpret_cast<const char*>(&length), kLengthBytes);
  bytes.reserve(kLengthBytes + length + size);
  bytes += text;
  for (const auto& [name, array] : arrays) {
    bytes.append(reinterpret_cast<const char*>(array->values.data()),
                 array->values.size() * sizeof(float));
  }
  return bytes;
}

}  // namespace ds
