#include "train/network/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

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

// Takes its bytes from `unclaimed`, so that arrays which share their bytes
// cannot grow a small file without limit.
absl::StatusOr<Array> ParseArray(const std::string& name, const Json& entry,
                                 std::string_view data, size_t& unclaimed) {
  const auto type_name = entry.at("dtype").get<std::string>();
  const Type* type = std::ranges::find(kTypes, type_name, &Type::name);
  if (type == std::end(kTypes)) {
    return BadInput({}, "the array {} has the type {}, which is not read", name,
                    type_name);
  }
  const auto [begin, end] =
      entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
  if (begin > end || end > data.size() || end - begin > unclaimed) {
    return BadInput({}, "the file is cut short or damaged, in the array {}",
                    name);
  }
  unclaimed -= end - begin;
  auto shape = entry.at("shape").get<std::vector<int64_t>>();
  double size = type->size;  // Cannot wrap around.
  for (const int64_t side : shape) size *= side < 0 ? NAN : side * 1.0;
  if (size != static_cast<double>(end - begin)) {
    return BadInput({}, "the shape of the array {} does not fit its {} bytes",
                    name, end - begin);
  }
  return Array{std::move(shape),
               type->to_floats(data.substr(begin, end - begin))};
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
  const std::string_view data = bytes.substr(length);
  size_t unclaimed = data.size();
  Safetensors file;
  try {
    const Json header = Json::parse(bytes.substr(0, length));
    for (const auto& [name, entry] : header.items()) {
      if (name == kMetadataKey) {
        if (!entry.is_null()) entry.get_to(file.metadata);
        continue;
      }
      ASSIGN_OR_RETURN(file.arrays[name],
                       ParseArray(name, entry, data, unclaimed));
    }
  } catch (const Json::exception& error) {
    return BadInput({}, "the header is damaged: {:.200}", error.what());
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
    header[name] = {{"dtype", "F32"},
                    {"shape", array->shape},
                    {"data_offsets", {begin, size}}};
  }
  std::string text =
      header.dump(-1, ' ', false, Json::error_handler_t::replace);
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
