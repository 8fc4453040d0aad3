// What most tests need: status assertions, a scratch folder, the programs.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ds {

testing::AssertionResult IsOk(const absl::Status& status);

template <typename T>
testing::AssertionResult IsOk(const absl::StatusOr<T>& result) {
  return IsOk(result.status());
}

// A new folder, removed with all its content at the end.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;

  // Writes a file, and the folders above it. Returns its path.
  std::string Write(std::string_view name, std::string_view bytes) const;
  std::string Read(std::string_view name) const;

 private:
  std::string path_;
};

struct Outcome {
  int exit_code = 0;  // 128 plus the signal, if one ended it.
  std::string out;
  std::string err;
};

// Runs a command in `folder`, with the built programs first on the PATH.
Outcome RunProgram(const std::vector<std::string>& command,
                   const std::string& folder = ".");

// A file of this repository.
std::string SourcePath(std::string_view name);

// A path below the real datasets: $DSKIT_TEST_DATA, or else ../shared/data.
std::string SharedData(std::string_view name = "");

bool HasSharedData();

}  // namespace ds

#define ASSERT_OK(result) ASSERT_TRUE(::ds::IsOk(result))
#define EXPECT_OK(result) EXPECT_TRUE(::ds::IsOk(result))

#define ASSERT_OK_AND_ASSIGN(target, expression) \
  DS_ASSERT_OK_AND_ASSIGN(DS_UNIQUE(result_, __COUNTER__), target, expression)
#define DS_ASSERT_OK_AND_ASSIGN(result, target, expression) \
  auto result = (expression);                               \
  ASSERT_OK(result);                                        \
  target = *std::move(result)

#define SKIP_WITHOUT_SHARED_DATA() \
  if (!::ds::HasSharedData())      \
  GTEST_SKIP() << "no real datasets at " << ::ds::SharedData()
