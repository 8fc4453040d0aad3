#include "base/memory.h"

#include "tests/support/testing.h"

namespace ds {
namespace {

TEST(AvailableMemory, IsTheMachinesWithoutALimit) {
  const TempFolder root;
  EXPECT_EQ(AvailableMemory(root.path()), std::nullopt);
  root.Write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    4000 kB\n");
  root.Write("proc/self/cgroup", "0::/job\n");
  root.Write("sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(AvailableMemory(root.path()), 4000 * 1024);
}

TEST(AvailableMemory, IsTheRoomOfTheTightestGroupWithItsCache) {
  const TempFolder root;
  root.Write("proc/meminfo", "MemAvailable: 4000 kB\n");
  root.Write("proc/self/cgroup", "0::/pod/job\n");
  root.Write("sys/fs/cgroup/pod/job/memory.max", "5000\n");
  root.Write("sys/fs/cgroup/pod/memory.max", "1000\n");
  root.Write("sys/fs/cgroup/pod/memory.current", "900\n");
  root.Write("sys/fs/cgroup/pod/memory.stat",
             "anon 870\ninactive_file 20\nactive_file 10\n");
  EXPECT_EQ(AvailableMemory(root.path()), 130);
}

TEST(AvailableMemory, ReadsVersion1InsideAContainer) {
  const TempFolder root;
  root.Write("proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  root.Write("sys/fs/cgroup/memory/memory.usage_in_bytes", "300\n");
  EXPECT_EQ(AvailableMemory(root.path()), 700);
}

}  // namespace
}  // namespace ds
