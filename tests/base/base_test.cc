#include <sys/stat.h>

#include "base/files.h"
#include "base/output_file.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/status.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

TEST(Status, DescribesPlaceCauseAndMend) {
  const absl::Status status =
      WithHint(BadInput({"a.txt", 7}, "expected {} fields", 5), "add one");
  EXPECT_EQ(Describe(WithLocation(status, {"outer.txt"})),
            "a.txt:7: expected 5 fields\n  hint: add one");
  EXPECT_EQ(ExitCodeOf(status), 1);
  EXPECT_EQ(ExitCodeOf(CannotRun("no disk")), 2);
}

TEST(Status, AFileNameCannotSteerTheTerminal) {
  EXPECT_EQ(Describe(WithHint(BadInput({"a\33[2J\r"}, "gone"), "look")),
            "a\\x1b[2J\\x0d: gone\n  hint: look");
}

TEST(Paths, OnlyTheLastExtensionCounts) {
  EXPECT_EQ(StemOf("a.d/b_jpg.rf.1.jpg"), "b_jpg.rf.1");
  EXPECT_EQ(ExtensionOf("a.d/b"), "");
  EXPECT_EQ(ExtensionOf("a/.hidden"), "");
  EXPECT_EQ(FolderOf("/a"), "/");
  EXPECT_EQ(JoinPath("a/", "b"), "a/b");
  EXPECT_EQ(JoinPath("a", "/b"), "/b");
}

TEST(Files, APipeIsRefusedRatherThanAwaited) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "a.jpg").c_str(), 0600), 0);
  EXPECT_EQ(MessageOf(ReadFile(folder / "a.jpg").status()),
            "expected a file, found a pipe or device");
}

TEST(Files, ReplacingKeepsPermissionsAndLeavesNoDraft) {
  const TempFolder folder;
  const std::string path = folder.Write("a", "old");
  chmod(path.c_str(), 0640);
  ASSERT_OK(ReplaceFile(path, "new"));
  struct stat info;
  stat(path.c_str(), &info);
  EXPECT_EQ(info.st_mode & 0777, 0640);
  EXPECT_EQ(folder.Read("a"), "new");
  EXPECT_THAT(Glob(folder / ".*draft"), testing::IsEmpty());
}

TEST(Parallel, TheFirstFailureIsReturned) {
  const absl::Status status = TryParallelFor(1000, [](size_t i) {
    return i % 100 == 37 ? CannotRun("{}", i) : absl::OkStatus();
  });
  EXPECT_EQ(MessageOf(status), "37");
}

}  // namespace
}  // namespace ds
