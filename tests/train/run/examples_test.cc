// What examples/ holds keeps working.
#include "base/files.h"
#include "tests/support/testing.h"
#include "validate/training_input.h"

namespace ds {
namespace {

TEST(Examples, EverySpecLoads) {
  const std::vector<std::string> specs =
      Glob(SourcePath("examples/*/*_v[234]*.txt"));
  EXPECT_GE(specs.size(), 6);
  for (const std::string& spec : specs)
    EXPECT_OK(LoadExperiment({spec})) << spec;
}

TEST(Examples, TheDemoEndsWithPictures) {
  const TempFolder folder;
  const Outcome outcome =
      RunProgram({SourcePath("examples/shapes/demo.sh"), folder / "demo", "2"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::HasSubstr("class-name-variants"));
  EXPECT_EQ(Glob(folder / "demo/detections/images_annotated/*").size(), 8);
}

}  // namespace
}  // namespace ds
