// What the tests of dsprep share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/ledger.h"
#include "base/text.h"
#include "examples/shapes/shapes.h"
#include "formats/open_dataset.h"
#include "tests/support/testing.h"

namespace ds {

// Runs dsprep in a scratch folder.
class DsprepTest : public testing::Test {
 protected:
  // `arguments` are split at spaces; `more` are not.
  Outcome Run(std::string_view arguments,
              const std::vector<std::string>& more = {}) const {
    std::vector<std::string> command = {"dsprep"};
    for (const auto word : SplitFields(arguments)) command.emplace_back(word);
    command.append_range(more);
    return RunProgram(command, temp_.path());
  }

  // Returns standard output.
  std::string Succeed(std::string_view arguments,
                      const std::vector<std::string>& more = {}) const {
    const Outcome outcome = Run(arguments, more);
    EXPECT_EQ(outcome.exit_code, 0) << arguments << "\n" << outcome.err;
    return outcome.out;
  }

  // Returns standard error.
  std::string Fail(int exit_code, std::string_view arguments) const {
    const Outcome outcome = Run(arguments);
    EXPECT_EQ(outcome.exit_code, exit_code) << arguments << "\n" << outcome.err;
    return outcome.err;
  }

  void Draw(std::string_view name, const ShapesOptions& options = {}) const {
    EXPECT_OK(WriteShapes(temp_ / name, options));
  }

  Dataset Open(std::string_view name) const {
    absl::StatusOr<Dataset> dataset = OpenDataset(temp_ / name);
    EXPECT_OK(dataset);
    if (!dataset.ok()) return {};
    for (const Problem& problem : dataset->problems) EXPECT_OK(problem.status);
    return *std::move(dataset);
  }

  // The bytes of every file below a folder, hidden ones too.
  std::map<std::string, std::string> Contents(
      std::string_view name = "") const {
    std::map<std::string, std::string> contents;
    const auto files =
        FilesBelow(temp_ / name, [](std::string_view) { return true; });
    for (const std::string& file : files.value_or(std::vector<std::string>())) {
      contents[file] = temp_.Read(fmt::format("./{}/{}", name, file));
    }
    return contents;
  }

  const TempFolder temp_;
};

// Matches text that has `words` on one line, however many spaces part them.
MATCHER_P(HasRow, words, "") {
  for (const std::string_view line : SplitLines(arg)) {
    std::string row;
    for (const auto word : SplitFields(line)) row += fmt::format("{} ", word);
    if (row.starts_with(std::string(words) + " ")) return true;
  }
  return false;
}

}  // namespace ds
