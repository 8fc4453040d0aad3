// How much memory this process may still use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ds {

// The bytes that can be taken before the kernel ends the process: the least of
// the machine's available memory, the room under ulimit and that in each
// control group around the process (version 1 or 2). File cache that can be
// dropped counts as room. Empty if the system does not tell. `root` is where
// /proc and /sys lie. So many `sharers`, processes like this one, get equal
// parts of the machine and the groups; ulimit is each one's own.
std::optional<int64_t> AvailableMemory(const std::string& root = "/",
                                       int sharers = 1);

// The most that this process has had resident.
int64_t PeakResidentBytes();

}  // namespace ds
