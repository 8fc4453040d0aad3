// Conversion specs with their data, and with the specs that train on it.
#include "examples/shapes/shapes.h"
#include "tests/support/sample_specs.h"
#include "tests/validate/lint_testing.h"
#include "tests/validate/specs/project.h"

namespace ds {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Returns their folder.
std::string WriteSpecs(const TempFolder& folder, const std::string& training) {
  folder.Write("specs/convert.txt",
               Replaced(ConversionSpecText(), "\"data", "\"../data"));
  folder.Write("specs/train.txt",
               Replaced(Replaced(training, "\"data", "\"../data"), "\"rec/",
                        "\"../rec/"));
  return folder / "specs";
}

TEST(ConversionRules, RecordsWithoutAManifestAreComparedWithTheirLabels) {
  SpecProject project;
  project.WriteTaoRecords();
  const std::string specs = WriteSpecs(project.folder, DetectNetSpecText());
  const auto stale_after = [&](void (*change)(std::vector<Object>&)) {
    const Dataset original = project.data;
    change(project.data.samples[7].objects);
    project.WriteKitti();
    project.data = original;
    return Lint(specs).Of("records-stale").size();
  };
  EXPECT_EQ(stale_after([](auto&) {}), 0);
  EXPECT_EQ(stale_after([](auto& all) { all[0].written.values[0] += 0.6; }), 0);
  EXPECT_EQ(stale_after([](auto& all) {
              all.push_back({.label = 0, .written = {{5, 5, 5, 9}}});
            }),
            0);
  EXPECT_EQ(stale_after([](auto& all) { all[0].written.values[0] += 3; }), 1);
  EXPECT_EQ(stale_after([](auto& all) { all[0].label = !all[0].label; }), 1);
  EXPECT_EQ(stale_after([](auto& all) { all.pop_back(); }), 1);
  EXPECT_EQ(stale_after([](auto& all) {
              all.push_back({.label = 0, .written = {{5, 5, 9, 9}}});
            }),
            1);
}

TEST(ConversionRules, AnExtensionExcludesOnlyImagesThatHaveLabels) {
  const SpecProject project;
  project.WriteKitti();
  const std::string spec =
      project.folder.Write("spec.txt", ConversionSpecText());
  project.folder.Write("data/images/a.jpeg", TestJpeg({128, 96}, 1));
  EXPECT_THAT(Lint(spec).Of("image-extension-excludes"), IsEmpty());
  project.folder.Write("data/labels/a.txt", "");
  EXPECT_EQ(Lint(spec).Of("image-extension-excludes").size(), 1);
}

TEST(ConversionRules, SpacesInAClassAreFixedInLabelsAndSpecs) {
  SpecProject project;
  project.data.classes[1] = "A B C D square";
  project.WriteKitti();
  const std::string specs = WriteSpecs(
      project.folder, Replaced(DetectNetSpecText(), "key: \"square\" value",
                               "key: \"a b c d square\" value"));
  EXPECT_THAT(Lint(specs).Rules(Severity::kWarning),
              ElementsAre("class-name-unportable", "path-not-found"));
  EXPECT_THAT(FixTwice(specs, Fixes::kAll).Rules(Severity::kWarning),
              ElementsAre("path-not-found"));
  EXPECT_THAT(project.folder.Read("data/labels/shapes_00001.txt"),
              testing::StartsWith("A_B_C_D_square 0"));
  EXPECT_THAT(project.folder.Read("specs/train.txt"),
              HasSubstr("key: \"a_b_c_d_square\" value"));
}

TEST(ConversionRules, ACocoSpecIsCheckedWithItsData) {
  const TempFolder folder;
  ASSERT_OK(WriteShapes(folder / "data",
                        {.format = Format::kCoco, .val_percent = 20}));
  const std::string text = R"(coco_config {
  root_directory_path: "data"
  img_dir_names: ["val", "train"]
  annotation_files: ["annotations/instances_val.json",
                     "annotations/instances_train.json"]
  num_partitions: 2
  num_shards: [1, 2]
})";
  const auto faults = [&](const std::string& spec) {
    return Lint(folder.Write("spec.txt", spec)).Rules(Severity::kWarning);
  };
  EXPECT_THAT(faults(text), IsEmpty());
  EXPECT_THAT(faults(Replaced(text, "instances_val", "instances_test")),
              ElementsAre("path-not-found"));
  const std::string labels = "data/annotations/instances_train.json";
  folder.Write(labels, Replaced(folder.Read(labels), "00000.jpg", "gone.jpg"));
  EXPECT_THAT(faults(text), ElementsAre("image-missing"));
}

}  // namespace
}  // namespace ds
