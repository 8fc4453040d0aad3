#include "base/output.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> AllFiles(const std::string& folder) {
  return FilesBelow(folder, [](std::string_view) { return true; }).value();
}

absl::Status Publish(const absl::StatusOr<std::unique_ptr<Output>>& output,
                     const std::string& name, const std::string& bytes) {
  RETURN_IF_ERROR(output.status());
  RETURN_IF_ERROR(WriteFile(JoinPath((*output)->draft(), name), bytes));
  return (*output)->Publish();
}

absl::StatusOr<std::unique_ptr<Output>> OpenPrefix(const std::string& prefix) {
  return Output::OpenPrefix(prefix, [prefix](std::string_view name) {
    return name.starts_with(std::string(NameOf(prefix)) + "-");
  });
}

// Leaves what a run leaves that is killed while it writes.
void DieWhileWriting(const std::string& folder) {
  const pid_t child = fork();
  if (child == 0) {
    const auto output = Output::OpenFolder(folder);
    WriteFile((*output)->draft() + "/half", "x").IgnoreError();
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
}

TEST(Output, ReplacesAnEarlierOneWhole) {
  const TempFolder temp;
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", "1"));
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out/"), "b", "2"));
  EXPECT_THAT(AllFiles(temp.path()), ElementsAre("out/.dskit-files", "out/b"));
}

TEST(Output, KeepsTheSameLedgerHoweverManyFilesAreWritten) {
  const TempFolder temp;
  for (const std::string name : {"plain", "own", "dropped"}) {
    ASSERT_OK_AND_ASSIGN(const auto output, Output::OpenFolder(temp / name));
    for (int i = 0; i < 250; ++i) {
      const std::string path = JoinPath(output->draft(), std::to_string(i));
      const std::string bytes(i == 0 ? 1'500'000 : i - 1, 'x');
      ASSERT_OK(name == "plain" ? WriteFile(path, bytes)
                                : output->Write(path, bytes));
    }
    if (name != "dropped") {
      ASSERT_OK(output->Publish());
    }
  }
  EXPECT_EQ(temp.Read("own/.dskit-files"), temp.Read("plain/.dskit-files"));
  EXPECT_EQ(AllFiles(temp.path()).size(), 2 * 251);
}

TEST(Output, LeavesNoTraceUnlessPublished) {
  const TempFolder temp;
  {
    ASSERT_OK_AND_ASSIGN(const auto output, Output::OpenFolder(temp / "a/b/c"));
    ASSERT_OK(WriteFile(output->draft() + "/file", "x"));
    EXPECT_FALSE(IsFolder(temp / "a/b/c"));
  }
  EXPECT_TRUE(fs::is_empty(temp.path()));
}

TEST(Output, RefusesToLoseAnAddedFile) {
  const TempFolder temp;
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", "1"));
  temp.Write("out/deep/notes.txt", "mine");
  EXPECT_THAT(MessageOf(Output::OpenFolder(temp / "out").status()),
              HasSubstr("deep/notes.txt was not written by dskit"));
  EXPECT_FALSE(Output::OpenFolder(temp / "out/a").ok());
  EXPECT_EQ(temp.Read("out/a"), "1");
}

TEST(Output, NoticesAnEditThatKeepsSizeAndTime) {
  const TempFolder temp;
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", "1"));
  const auto time = fs::last_write_time(temp / "out/a");
  fs::last_write_time(temp.Write("out/a", "7"), time);
  EXPECT_THAT(MessageOf(Output::OpenFolder(temp / "out").status()),
              HasSubstr("a was edited"));
}

TEST(Output, NoticesAnEditDeepInALargeFile) {
  const TempFolder temp;
  const std::string start(2'000'000, ' ');
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", start + "1"));
  ASSERT_OK(Output::OpenFolder(temp / "out"));
  const auto later = fs::file_time_type::clock::now() + std::chrono::seconds(1);
  fs::last_write_time(temp.Write("out/a", start + "7"), later);
  EXPECT_FALSE(Output::OpenFolder(temp / "out").ok());
}

TEST(Output, NoticesAnEditMadeDuringTheRun) {
  const TempFolder temp;
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", "1"));
  const auto second = Output::OpenFolder(temp / "out");
  temp.Write("out/a", "7");
  EXPECT_FALSE(Publish(second, "a", "2").ok());
  EXPECT_EQ(temp.Read("out/a"), "7");
}

TEST(Output, CopyingOrDeletingIsNoEdit) {
  const TempFolder temp;
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", "1"));
  fs::copy(temp / "out", temp / "copy");
  fs::remove(temp / "out/a");
  EXPECT_OK(Output::OpenFolder(temp / "copy"));
  EXPECT_OK(Output::OpenFolder(temp / "out"));
}

TEST(Output, WritesThroughALink) {
  const TempFolder temp;
  fs::create_directory(temp / "disk");
  fs::create_directory_symlink("disk", temp / "out");
  ASSERT_OK(Publish(Output::OpenFolder(temp / "out"), "a", "1"));
  EXPECT_TRUE(fs::is_symlink(temp / "out"));
  EXPECT_EQ(temp.Read("disk/a"), "1");
}

TEST(Output, ClearsUpAfterDeadRunsOnly) {
  const TempFolder temp;
  const auto living = Output::OpenFolder(temp / "living");
  DieWhileWriting(temp / "dead");
  ASSERT_TRUE(IsFile(temp / ".dead.dskit-draft/new/half"));
  ASSERT_OK(Publish(Output::OpenFolder(temp / "next"), "a", "1"));
  EXPECT_THAT(Glob(temp / ".dead*"), IsEmpty());
  EXPECT_OK(Publish(living, "a", "1"));
}

TEST(Output, APrefixOwnsOnlyItsFiles) {
  const TempFolder temp;
  temp.Write("notes.txt", "mine");
  ASSERT_OK(Publish(OpenPrefix(temp / "val"), "val-0", ""));
  ASSERT_OK(Publish(OpenPrefix(temp / "train"), "train-0-of-1", ""));
  ASSERT_OK(Publish(OpenPrefix(temp / "train"), "train-0-of-2", ""));
  EXPECT_THAT(
      Glob(temp / "*"),
      ElementsAre(temp / "notes.txt", temp / "train-0-of-2", temp / "val-0"));
  temp.Write("train-9", "by another tool");
  EXPECT_FALSE(OpenPrefix(temp / "train").ok());
}

TEST(Output, ChecksFreeSpace) {
  const TempFolder temp;
  ASSERT_OK_AND_ASSIGN(const auto output, Output::OpenFolder(temp / "out"));
  EXPECT_OK(output->CheckSpace(1));
  EXPECT_THAT(MessageOf(output->CheckSpace(int64_t{1} << 60)),
              HasSubstr("needs about"));
}

TEST(Lock, NamesItsHolderUntilReleased) {
  const TempFolder temp;
  {
    const auto held = Lock::Acquire(temp / "lock", "out");
    ASSERT_OK(held);
    EXPECT_THAT(MessageOf(Lock::Acquire(temp / "lock", "out").status()),
                HasSubstr(fmt::format("out is in use by base_test (process {} ",
                                      getpid())));
  }
  EXPECT_OK(Lock::Acquire(temp / "lock", "out"));
  EXPECT_TRUE(fs::is_empty(temp.path()));
}

TEST(Lock, SaysThatItsHolderIsSuspendedAndDiesWithIt) {
  const TempFolder temp;
  const pid_t child = fork();
  if (child == 0) {
    const auto held = Lock::Acquire(temp / "lock", "out");
    while (true) raise(SIGSTOP);
  }
  waitpid(child, nullptr, WUNTRACED);
  EXPECT_THAT(MessageOf(Lock::Acquire(temp / "lock", "out").status()),
              HasSubstr("suspended"));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_OK(Lock::Acquire(temp / "lock", "out"));
}

}  // namespace
}  // namespace ds
