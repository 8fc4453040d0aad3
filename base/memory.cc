#include "base/memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <string_view>
#include <vector>

#include "base/paths.h"
#include "base/text.h"

namespace ds {
namespace {

struct ControlFiles {
  const char* folder;
  const char* limit;
  const char* usage;
  const char* cache_keys[2];  // In memory.stat.
};

constexpr ControlFiles kVersion1 = {
    "sys/fs/cgroup/memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    {"total_active_file", "total_inactive_file"}};
constexpr ControlFiles kVersion2 = {"sys/fs/cgroup",
                                    "memory.max",
                                    "memory.current",
                                    {"active_file", "inactive_file"}};

// The number after `key` on a line, or the first word without a key. These
// files report no size, so they are read as streams.
std::optional<double> ReadNumber(const std::string& path,
                                 std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string_view> words = SplitFields(line);
    if (key.empty() && !words.empty()) return ParseNumber(words[0]);
    if (words.size() > 1 && words[0] == key) return ParseNumber(words[1]);
  }
  return std::nullopt;
}

// A container may see only its own group, under any of the names on the way.
void AddRoom(const std::string& root, const ControlFiles& files,
             std::string_view group, std::vector<double>& rooms) {
  std::vector<std::string> folders = {JoinPath(root, files.folder)};
  for (std::string_view part : PartsOf(group)) {
    folders.push_back(JoinPath(folders.back(), part));
  }
  for (const std::string& folder : folders) {
    std::optional<double> room = ReadNumber(JoinPath(folder, files.limit));
    if (!room) continue;
    *room -= ReadNumber(JoinPath(folder, files.usage)).value_or(0);
    for (const char* key : files.cache_keys) {
      *room += ReadNumber(JoinPath(folder, "memory.stat"), key).value_or(0);
    }
    rooms.push_back(*room);
  }
}

}  // namespace

std::optional<int64_t> AvailableMemory(const std::string& root, int sharers) {
  std::vector<double> rooms;
  if (const auto kib =
          ReadNumber(JoinPath(root, "proc/meminfo"), "MemAvailable:")) {
    rooms.push_back(*kib * 1024);
  }
  std::ifstream groups(JoinPath(root, "proc/self/cgroup"));
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(line.rfind(':') + 1);
    if (line.starts_with("0::")) AddRoom(root, kVersion2, group, rooms);
    if (line.contains(":memory:")) AddRoom(root, kVersion1, group, rooms);
  }
  for (double& room : rooms) room /= sharers;
  for (const auto& [resource, key] :
       {std::pair(RLIMIT_DATA, "VmData:"), {RLIMIT_AS, "VmSize:"}}) {
    rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
      continue;
    rooms.push_back(
        limit.rlim_cur -
        1024 * ReadNumber(JoinPath(root, "proc/self/status"), key).value_or(0));
  }
  if (rooms.empty()) return std::nullopt;
  // Version 1 writes "no limit" as nearly 2^63.
  return static_cast<int64_t>(std::clamp(std::ranges::min(rooms), 0.0, 1e18));
}

int64_t PeakResidentBytes() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace ds
