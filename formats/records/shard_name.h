// What a shard's file name says, in either of the two schemes:
//   ours   train-00001-of-00004.tfrecord
//   TAO's  PREFIX-fold-000-of-002-shard-00001-of-00010, each part optional
#pragma once

#include <string>
#include <string_view>

namespace ds {

struct ShardName {
  struct Part {
    int index = 0;
    int count = 0;  // 0 if the name has no such part.

    auto operator<=>(const Part&) const = default;
  };

  // A name in neither scheme is a TAO prefix alone.
  static ShardName Parse(std::string_view name);

  bool is_tao = false;
  std::string prefix;  // In ours, the split.
  Part fold;
  Part shard;

  auto operator<=>(const ShardName&) const = default;
};

std::string ToString(const ShardName& name);

}  // namespace ds
