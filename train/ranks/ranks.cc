#include "train/ranks/ranks.h"

#include <algorithm>

namespace ds {

void Ranks::StartSum(std::span<float> values) const {
  if (group_ && !values.empty()) group_->StartSum(values);
}

void Ranks::WaitForSums() const {
  if (group_) group_->WaitForSums();
}

std::vector<std::string> Ranks::GatherBytes(std::string_view bytes) const {
  if (count_ == 1) return {std::string(bytes)};
  const std::vector<size_t> sizes = Gather(bytes.size());
  std::string padded(bytes);
  padded.resize(std::max<size_t>(std::ranges::max(sizes), 1));
  const std::string joined = group_->Concatenate(padded);
  std::vector<std::string> all;
  all.reserve(count_);
  for (int rank = 0; rank < count_; ++rank)
    all.push_back(joined.substr(rank * padded.size(), sizes[rank]));
  return all;
}

}  // namespace ds
