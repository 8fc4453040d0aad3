// Running the rules on a folder, for the tests of rules.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/testing.h"
#include "validate/evidence.h"
#include "validate/finding.h"

namespace ds {

struct Linted {
  std::vector<Finding> findings;  // Their samples and objects stay valid.
  std::shared_ptr<const void> owner;

  // The names of the rules that fired, sorted, each once.
  std::vector<std::string> Rules(Severity at_least = Severity::kNote) const;

  // The findings of one rule.
  std::vector<Finding> Of(std::string_view rule) const;

  // "path:line: severity rule: message" for each finding, and its hint below.
  std::string Text() const;
};

// As `dslint PATH`, on a dataset, a spec or a folder with both:
//   EXPECT_THAT(Lint(folder.path()).Rules(), ElementsAre("box-empty"));
Linted Lint(const std::string& path, const RunContext& context = {});

enum class Fixes { kSafe, kAll };

// As `dslint --fix` or `--unsafe-fixes`, twice: the test fails if the first run
// changes nothing or the second anything. Returns what is left.
Linted FixTwice(const std::string& path, Fixes fixes = Fixes::kSafe);

// A JPEG of smooth random shades. Different seeds give unlike pictures, so no
// rule takes them for copies.
std::string TestJpeg(Size size, int seed);

}  // namespace ds
