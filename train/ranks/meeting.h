// Ranks that have found each other, on Torch's c10d.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "train/ranks/place.h"
#include "train/ranks/ranks.h"

namespace ds {

// Everything here throws if the other ranks do not come.
class Meeting {
 public:
  explicit Meeting(Place place);
  ~Meeting();

  enum class Sums { kOnHost, kOnCard };

  // A group of all ranks, on Gloo; NCCL takes the sums on cards. All ranks must
  // open the same names in the same order. A call that waits for longer than
  // `patience` throws RankLost.
  Ranks Open(const std::string& name, std::chrono::seconds patience,
             Sums sums = Sums::kOnHost) const;

  // A failing rank's last words, for the others to find once it is gone. Only
  // the first are kept. If the store is gone too, there are none.
  void LeaveWord(const std::string& word) const noexcept;
  std::string ReadWord() const noexcept;

 private:
  struct Store;

  const Place place_;
  std::unique_ptr<Store> store_;
};

}  // namespace ds
