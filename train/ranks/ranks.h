// The processes that train one model together, each on its share of a batch.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/status.h"

namespace ds {

// Thrown by any call below when another rank has ended or does not answer.
class RankLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A cheap handle; copies share the group. All ranks must make the same calls in
// the same order, each from one thread. In a lone process they cost nothing.
class Ranks {
 public:
  // What carries the numbers between ranks.
  class Group {
   public:
    virtual ~Group() = default;
    virtual void StartSum(std::span<float> values) = 0;
    virtual void WaitForSums() = 0;
    // Joins `bytes`, which are equally many on all ranks, in the ranks' order.
    virtual std::string Concatenate(std::string_view bytes) = 0;
  };

  Ranks() = default;  // A lone process.
  Ranks(int rank, int count, std::shared_ptr<Group> group)
      : rank_(rank), count_(count), group_(std::move(group)) {}

  int rank() const { return rank_; }
  int count() const { return count_; }

  // Whether this is the one rank that writes and prints.
  bool leads() const { return rank_ == 0; }

  // Starts to replace `values`, in the memory of the run's device, by their sum
  // over all ranks, which is the same to the bit on each. Leave them alone
  // until WaitForSums. On CUDA the sum follows the work that is queued on
  // Torch's current stream, and WaitForSums holds up that stream, not the host;
  // both may be captured in a graph, after one sum outside it.
  void StartSum(std::span<float> values) const;
  void WaitForSums() const;

  // Each rank's bytes, in the ranks' order. This and all below wait for the
  // other ranks but not for the device.
  std::vector<std::string> GatherBytes(std::string_view bytes) const;

  // Each rank's value, in the ranks' order.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> Gather(const T& value) const {
    std::vector<T> all(count_, value);
    if (count_ == 1) return all;
    const std::string bytes = group_->Concatenate(
        {reinterpret_cast<const char*>(&value), sizeof value});
    std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }

  // The leader's value.
  template <typename T>
  T Agree(const T& value) const {
    return Gather(value).front();
  }

  // The failure of the first rank that has one, so that all stop together.
  absl::Status Share(const absl::Status& status) const;

 private:
  int rank_ = 0;
  int count_ = 1;
  std::shared_ptr<Group> group_;
};

}  // namespace ds
