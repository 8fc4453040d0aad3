// This process's life among the ranks: how it joins them, what it shares with
// its neighbours, and how all of them end when one does.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "train/ranks/meeting.h"

namespace ds {

struct TeamOptions {
  int local_count = 1;        // The ranks to start, unless a launcher has.
  std::vector<size_t> cards;  // For each local rank; by default in order.
  bool uses_cards = true;
  bool shares_cores = true;  // False if the user set the threads.
  bool quiet = false;
  std::vector<std::string> arguments;  // For the ranks that it starts.
};

class Team {
 public:
  // Returns when all ranks have come. Call it before opening a device.
  static absl::StatusOr<std::unique_ptr<Team>> Join(const TeamOptions& options);

  const Ranks& ranks() const { return ranks_; }

  // The ranks on this machine, this one included.
  int neighbours() const { return neighbours_; }

  // From here on, ranks() sums floats on the cards.
  void UseCards();

  // Runs `work`, and turns its exceptions into statuses. A failure with a
  // message is left for the other ranks, whose own calls then fail with it.
  absl::Status Guard(const std::function<absl::Status()>& work) const;

  // A rank that waits for its card cannot notice that another is lost. Then a
  // thread calls `last_words` and ends the process.
  void OnStuck(std::function<void(const absl::Status&)> last_words);

  // Once the work has gone well: lets no rank leave before the others are done.
  void Part() const;

 private:
  Team() = default;

  absl::Status Meet(const Place& place, const TeamOptions& options);
  void ShareMachine(bool shares_cores);
  void Watch(const std::stop_token& stop, const Ranks& heartbeat);
  absl::Status WhyLost(const Ranks& ranks) const;

  // In the reverse of the order in which they must end.
  LocalRanks local_ranks_;
  std::optional<Meeting> meeting_;
  std::mutex mutex_;
  std::function<void(const absl::Status&)> last_words_;
  std::jthread watcher_;
  Ranks ranks_;
  int neighbours_ = 1;
};

}  // namespace ds
