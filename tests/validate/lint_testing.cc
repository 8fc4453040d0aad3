#include "tests/validate/lint_testing.h"

#include <opencv2/imgproc.hpp>
#include <set>

#include "base/random.h"
#include "formats/image/image.h"
#include "validate/fix_paths.h"

namespace ds {
namespace {

Linted Keep(absl::StatusOr<LintResult> result) {
  EXPECT_OK(result);
  if (!result.ok()) return {};
  const auto owner = std::make_shared<LintResult>(*std::move(result));
  return {owner->findings, owner};
}

}  // namespace

std::vector<std::string> Linted::Rules(Severity at_least) const {
  std::set<std::string> names;
  for (const Finding& finding : findings) {
    if (finding.severity >= at_least) names.emplace(finding.rule->name);
  }
  return {names.begin(), names.end()};
}

std::vector<Finding> Linted::Of(std::string_view rule) const {
  std::vector<Finding> some = findings;
  std::erase_if(some, [&](const Finding& f) { return f.rule->name != rule; });
  return some;
}

std::string Linted::Text() const {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}: {} {}: {}\n  hint: {}\n",
                        ToString({finding.at.path, finding.at.line}),
                        ToString(finding.severity), finding.rule->name,
                        finding.message, finding.HintText());
  }
  return text;
}

Linted Lint(const std::string& path, const RunContext& context) {
  return Keep(LintPaths({.paths = {path}, .context = context}));
}

Linted FixTwice(const std::string& path, Fixes fixes) {
  const auto fix = [&] {
    return FixPaths({.paths = {path}}, fixes == Fixes::kAll);
  };
  if (const absl::StatusOr<LintResult> first = fix(); first.ok()) {
    EXPECT_GT(first->summary.fixed, 0) << "nothing was fixed";
  } else {
    EXPECT_OK(first);
  }
  absl::StatusOr<LintResult> second = fix();
  EXPECT_EQ(second.ok() ? second->summary.fixed : 0, 0)
      << "the second run fixed more";
  return Keep(std::move(second));
}

std::string TestJpeg(Size size, int seed) {
  Random random({static_cast<uint64_t>(seed)});
  cv::Mat shades(8, 8, CV_8UC3);
  for (uint8_t& value : std::span(shades.data, shades.total() * 3))
    value = random.Below(256);
  cv::Mat pixels;
  cv::resize(shades, pixels, {size.width, size.height});
  return EncodeJpeg(pixels).value();
}

}  // namespace ds
