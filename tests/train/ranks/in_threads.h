// Real ranks, as threads of the test, which talk through Gloo on loopback.
#pragma once

#include <functional>
#include <thread>
#include <vector>

#include "tests/support/testing.h"
#include "train/ranks/meeting.h"

namespace ds {

inline void RunRanks(int count, const std::function<void(const Ranks&)>& body) {
  const TempFolder folder;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      const Meeting meeting(
          {.rank = rank, .count = count, .store_file = folder / "store"});
      const Ranks ranks = meeting.Open("test", std::chrono::seconds(300));
      body(ranks);
      try {
        ranks.WaitForAll();
      } catch (const RankLost&) {
        return;  // The first to be through closes its sockets.
      }
    });
  }
}

}  // namespace ds
