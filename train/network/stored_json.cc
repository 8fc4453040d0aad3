#include "train/network/stored_json.h"

#include <algorithm>

#include "base/text.h"

namespace ds {
namespace {

// The safetensors library's own limit. A long run's history takes a few MB.
constexpr int64_t kMaxBytes = 100'000'000;
// Two bytes of text can become a hundred in memory. ResNet-101 has 10,000.
constexpr int64_t kMaxValues = 1'000'000;

}  // namespace

absl::Status ParseStoredJson(std::string_view text, nlohmann::json& json) {
  if (std::ssize(text) > kMaxBytes) {
    return BadInput({}, "it is over the limit of {}",
                    Counted(kMaxBytes, "byte"));
  }
  const auto precedes_a_value = [](char c) {
    return c == ',' || c == '[' || c == '{';
  };
  if (std::ranges::count_if(text, precedes_a_value) > kMaxValues) {
    return BadInput({}, "it is over the limit of {}",
                    Counted(kMaxValues, "value"));
  }
  json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return BadInput({}, "it is not a JSON object");
  return absl::OkStatus();
}

std::string StoredText(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace ds
