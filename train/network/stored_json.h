// Structs as JSON in users' files. nlohmann's own reading wraps a number that
// does not fit, and takes an unknown name for an enum's first: this refuses.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "base/status.h"

namespace ds {

// An object, within limits on its length and on the number of its values.
absl::Status ParseStoredJson(std::string_view text, nlohmann::json& json);

// Bytes that are not UTF-8 are replaced.
std::string StoredText(const nlohmann::json& json);

// For a bool, a number, a string, an enum with NLOHMANN_JSON_SERIALIZE_ENUM, a
// struct with DS_STORED_FIELDS, or a vector or array of those.
template <typename T>
absl::Status ReadStored(const nlohmann::json& json, T& value) {
  if constexpr (std::same_as<T, bool>) {
    if (!json.is_boolean()) return BadInput({}, "expected true or false");
    json.get_to(value);
  } else if constexpr (std::integral<T>) {
    const bool fits =
        json.is_number_unsigned()
            ? std::in_range<T>(json.get<uint64_t>())
            : json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
    if (!fits) return BadInput({}, "expected a whole number within range");
    json.get_to(value);
  } else if constexpr (std::floating_point<T>) {
    if (!json.is_number() ||
        std::abs(json.get<double>()) > std::numeric_limits<T>::max()) {
      return BadInput({}, "expected a number within range");
    }
    json.get_to(value);
  } else if constexpr (std::same_as<T, std::string>) {
    if (!json.is_string()) return BadInput({}, "expected a text");
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    json.get_to(value);
    if (nlohmann::json(value) != json) return BadInput({}, "an unknown name");
  } else if constexpr (std::ranges::range<T>) {
    if (!json.is_array()) return BadInput({}, "expected a list");
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    if (value.size() != json.size()) {
      return BadInput({}, "expected a list of {}", value.size());
    }
    for (size_t i = 0; i < value.size(); ++i) {
      RETURN_IF_ERROR(ReadStored(json[i], value[i]));
    }
  } else {
    if (!json.is_object()) return BadInput({}, "expected an object");
    RETURN_IF_ERROR(ReadStoredFields(json, value));
  }
  return absl::OkStatus();
}

// An absent key leaves `field` as it is.
template <typename T>
absl::Status ReadStoredField(const nlohmann::json& object, const char* key,
                             T& field) {
  const auto found = object.find(key);
  if (found == object.end()) return absl::OkStatus();
  const absl::Status status = ReadStored(*found, field);
  if (status.ok()) return absl::OkStatus();
  return BadInput({}, "{}: {}", key, MessageOf(status));
}

}  // namespace ds

#define DS_WRITE_FIELD(name) json[#name] = value.name;
#define DS_READ_FIELD(name) \
  RETURN_IF_ERROR(::ds::ReadStoredField(json, #name, value.name));

// The names are in users' files: fields may be added, but none renamed.
#define DS_STORED_FIELDS(Type, ...)                                        \
  inline void to_json(nlohmann::json& json, const Type& value) {           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(DS_WRITE_FIELD, __VA_ARGS__)) \
  }                                                                        \
  inline absl::Status ReadStoredFields(const nlohmann::json& json,         \
                                       Type& value) {                      \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(DS_READ_FIELD, __VA_ARGS__))  \
    return absl::OkStatus();                                               \
  }
