// The processes that train one model together, each on its share of a batch.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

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

  bool IsAlone() const { return group_ == nullptr; }

  // Whether this is the one rank that writes and prints.
  bool leads() const { return rank_ == 0; }

  // Starts to replace `values`, in the memory of the run's device, by their sum
  // over all ranks, which is the same to the bit on each. Leave them alone
  // until WaitForSums. On CUDA the sum follows the work that is queued on
  // Torch's current stream, and WaitForSums holds up that stream, not the host.
  void StartSum(std::span<float> values) const;
  void WaitForSums() const;

  // Each rank's bytes, in the ranks' order. This and all below wait for the
  // other ranks but not for the device.
  std::vector<std::string> GatherBytes(std::string_view bytes) const;

  // Each rank's value, in the ranks' order.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> Gather(const T& value) const {
    if (count_ == 1) return {value};
    return ValuesIn<T>(group_->Concatenate(
        {reinterpret_cast<const char*>(&value), sizeof value}));
  }

  // All ranks' values, one rank after the other.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> Join(const std::vector<T>& values) const {
    std::string all;
    for (const std::string& bytes :
         GatherBytes({reinterpret_cast<const char*>(values.data()),
                      values.size() * sizeof(T)})) {
      all += bytes;
    }
    return ValuesIn<T>(all);
  }

  // The leader's value.
  template <typename T>
  T Agree(const T& value) const {
    return Gather(value).front();
  }

  void WaitForAll() const { Gather(true); }

 private:
  template <typename T>
  static std::vector<T> ValuesIn(std::string_view bytes) {
    std::vector<T> values;
    values.reserve(bytes.size() / sizeof(T));
    for (; !bytes.empty(); bytes.remove_prefix(sizeof(T))) {
      std::array<char, sizeof(T)> one;
      bytes.copy(one.data(), one.size());
      values.push_back(std::bit_cast<T>(one));
    }
    return values;
  }

  int rank_ = 0;
  int count_ = 1;
  std::shared_ptr<Group> group_;
};

}  // namespace ds
