#include "formats/records/shard_name.h"

#include <fmt/core.h>

#include <charconv>

namespace ds {
namespace {

constexpr std::string_view kExtension = ".tfrecord";

bool TakeSuffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

bool TakeNumber(std::string_view& text, size_t digits, int& number) {
  if (text.size() < digits) return false;
  const std::string_view tail = text.substr(text.size() - digits);
  if (tail.find_first_not_of("0123456789") != tail.npos) return false;
  std::from_chars(tail.begin(), tail.end(), number);
  return TakeSuffix(text, tail);
}

// Removes "`lead`001-of-002" from the end of `text`, if it is there.
ShardName::Part TakePart(std::string_view& text, std::string_view lead,
                         size_t digits) {
  std::string_view rest = text;
  ShardName::Part part;
  if (!TakeNumber(rest, digits, part.count) || !TakeSuffix(rest, "-of-") ||
      !TakeNumber(rest, digits, part.index) || !TakeSuffix(rest, lead) ||
      part.count == 0) {
    return {};
  }
  text = rest;
  return part;
}

}  // namespace

ShardName ShardName::Parse(std::string_view name) {
  if (std::string_view stem = name; TakeSuffix(stem, kExtension)) {
    const Part shard = TakePart(stem, "-", 5);
    if (shard.count > 0) return {.prefix = std::string(stem), .shard = shard};
  }
  const Part shard = TakePart(name, "-shard-", 5);
  const Part fold = TakePart(name, "-fold-", 3);
  return {true, std::string(name), fold, shard};
}

std::string ToString(const ShardName& name) {
  const auto& [is_tao, prefix, fold, shard] = name;
  if (!is_tao) {
    return fmt::format("{}-{:05}-of-{:05}{}", prefix, shard.index, shard.count,
                       kExtension);
  }
  std::string text = prefix;
  if (fold.count > 0) {
    text += fmt::format("-fold-{:03}-of-{:03}", fold.index, fold.count);
  }
  if (shard.count > 0) {
    text += fmt::format("-shard-{:05}-of-{:05}", shard.index, shard.count);
  }
  return text;
}

}  // namespace ds
