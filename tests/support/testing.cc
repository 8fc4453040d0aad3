#include "tests/support/testing.h"

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "base/shell.h"

namespace ds {

testing::AssertionResult IsOk(const absl::Status& status) {
  if (status.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << Describe(status);
}

TempFolder::TempFolder() : path_(testing::TempDir() + "dskit-XXXXXX") {
  DS_CHECK(mkdtemp(path_.data()) != nullptr);
}

TempFolder::~TempFolder() { std::filesystem::remove_all(path_); }

std::string TempFolder::operator/(std::string_view name) const {
  return JoinPath(path_, name);
}

std::string TempFolder::Write(std::string_view name,
                              std::string_view bytes) const {
  std::string file = *this / name;
  EXPECT_OK(MakeFolders(std::string(FolderOf(file))));
  EXPECT_OK(WriteFile(file, bytes));
  return file;
}

std::string TempFolder::Read(std::string_view name) const {
  const absl::StatusOr<std::string> bytes = ReadFile(*this / name);
  EXPECT_OK(bytes);
  return bytes.value_or("");
}

Outcome RunProgram(const std::vector<std::string>& command,
                   const std::string& folder) {
  const TempFolder streams;
  const std::string programs =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::string line = fmt::format("cd {} && PATH={}:$PATH exec",
                                 ShellQuoted(folder), ShellQuoted(programs));
  line += " " + ShellCommand(command);
  line += fmt::format(" </dev/null >{} 2>{}", ShellQuoted(streams / "out"),
                      ShellQuoted(streams / "err"));
  const int status = std::system(line.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          streams.Read("out"), streams.Read("err")};
}

}  // namespace ds
