// Where this process stands among the ranks, as its launcher has told it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"

namespace ds {

// Of a launch, and so of a checkpoint.
inline constexpr int kMaxRanks = 16'384;

struct Place {
  int rank = 0;
  int count = 1;
  int local_rank = 0;  // Among the ranks of this machine.
  bool one_machine = true;

  // The ranks meet in a file, or else at a store on the network...
  std::string store_file;
  std::string address;
  uint16_t port = 0;
  bool launcher_hosts_store = false;  // ...which otherwise the leader hosts.
};

// From the variables that torchrun, Slurm's srun or LocalRanks set. Without
// any, the process is alone.
absl::StatusOr<Place> PlaceInEnvironment();

// Leaves only that card visible to this process. It counts among the cards that
// a scheduler has left visible.
absl::Status ChooseCard(size_t index);

// The other ranks of `--gpus N`: copies of this program, which end with it.
class LocalRanks {
 public:
  LocalRanks() = default;
  LocalRanks(const LocalRanks&) = delete;
  ~LocalRanks();

  // Returns the place of this process, which leads.
  absl::StatusOr<Place> Start(int count,
                              std::span<const std::string> arguments);

 private:
  std::vector<pid_t> children_;
};

}  // namespace ds
