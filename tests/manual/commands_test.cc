// The commands that the manual shows are run, page by page, and its links are
// followed. The pages call their inputs by the names that SetUp gives them.
#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "examples/shapes/shapes.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"

namespace ds {
namespace {

// What a test's machine lacks, and what a command must then say.
constexpr std::pair<std::string_view, std::string_view> kLacking[] = {
    {"--gpus 4", "card"},
    {"--gpu_index", "card"},
    {"hf:", "HF_HUB_OFFLINE"},
    {".hdf5", ".hdf5"}};

// What the pages take as given, and the command that makes it.
constexpr std::pair<std::string_view, std::string_view> kGiven[] = {
    {"runs/dataset/", "dstrain dataset/"},
    {"runs/spec/", "dstrain spec.txt"},
    {"results/", "dstrain spec.txt -r results/"},
    {"rec/", "dsprep dataset_convert -d convert_spec.txt -o rec/train"},
    {"detectnet/", "dstrain detectnet_spec.txt -r detectnet/"}};

std::vector<std::string> Pages() {
  std::vector<std::string> pages = {"README.md"};
  for (const std::string& path : Glob(SourcePath("docs/*.md")))
    pages.push_back(JoinPath("docs", NameOf(path)));
  return pages;
}

// Those of a block that is indented or marked as shell. Two spaces end a
// command and start its comment.
std::vector<std::string> CommandsIn(std::string_view page) {
  std::vector<std::string> commands;
  std::string_view fence;
  for (std::string_view line : SplitLines(page)) {
    if (line.starts_with("```")) fence = fence.empty() ? line : "";
    if (fence != "```sh" && !(fence.empty() && line.starts_with("    ")))
      continue;
    line = Trim(line);
    line = line.substr(0, line.find("  "));
    if (line.starts_with("dslint ") || line.starts_with("dsprep ") ||
        line.starts_with("dstrain ")) {
      commands.emplace_back(line);
    }
  }
  return commands;
}

bool Trains(std::string_view command) {
  return command.starts_with("dstrain ") &&
         std::ranges::none_of(
             std::array{" evaluate ", " inference ", " audit ", " prune ",
                        " export ", " --completion "},
             [&](const char* task) { return command.contains(task); });
}

class Manual : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    ASSERT_OK_AND_ASSIGN(page_, ReadFile(SourcePath(GetParam())));
    ASSERT_OK(WriteShapes(folder_ / "dataset",
                          {.format = Format::kVoc, .val_percent = 20}));
    folder_.Write("dataset/ImageSets/Main/val.txt",
                  "shapes_00016\nshapes_00017\n");
    folder_.Write("dataset/ImageSets/Main/test.txt",
                  "shapes_00018\nshapes_00019\n");
    ASSERT_OK(WriteShapes(folder_ / "data"));
    folder_.Write("spec.txt", YoloSpecText());
    folder_.Write("detectnet_spec.txt", DetectNetSpecText());
    folder_.Write("convert_spec.txt", ConversionSpecText());
    folder_.Write("inference_spec.txt", InferenceSpecText());
    folder_.Write("runs/detect/predict/labels/shapes_00016.txt",
                  "0 0.5 0.5 0.2 0.2 0.9\n");
    ASSERT_EQ(Run("cp -r data/images photos && mkdir -p project tao/yolo && "
                  "cp -r data spec.txt project")
                  .exit_code,
              0);
  }

  Outcome Run(std::string_view command) const {
    return RunProgram(
        {"env", "HOME=" + folder_.path(), "HF_HOME=hub", "HF_HUB_OFFLINE=1",
         "CUDA_VISIBLE_DEVICES=", "bash", "-c",
         fmt::format("{}{}", command, Trains(command) ? " --max-steps 1" : "")},
        folder_.path());
  }

  void Provide(std::string_view command) const {
    for (const auto& [name, making] : kGiven) {
      const bool is_read = command.contains(fmt::format("-m {}", name)) ||
                           (name == "rec/" && command.contains("detectnet"));
      if (!is_read || !Glob(folder_ / name + "*/best.*").empty()) continue;
      const Outcome made = Run(making);
      ASSERT_EQ(made.exit_code, 0) << making << "\n" << made.err;
    }
  }

  TempFolder folder_;
  std::string page_;
};

TEST_P(Manual, CommandsRun) {
  for (const std::string& command : CommandsIn(page_)) {
    SCOPED_TRACE(command);
    Provide(command);
    const Outcome outcome = Run(command);
    const auto* const lack = std::ranges::find_if(
        kLacking, [&](const auto& it) { return command.contains(it.first); });
    if (lack == std::end(kLacking)) {
      EXPECT_EQ(outcome.exit_code, 0) << outcome.out << outcome.err;
    } else {
      EXPECT_THAT(outcome.exit_code, testing::AnyOf(1, 2));
      EXPECT_THAT(outcome.err, testing::HasSubstr(lack->second));
      EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("--help")));
    }
  }
}

// GitHub's name for a heading.
std::string AnchorOf(std::string_view heading) {
  std::string anchor;
  for (const char letter : LowerCase(Trim(heading.substr(heading.find(' '))))) {
    if (letter == ' ') anchor += '-';
    if (std::isalnum(static_cast<unsigned char>(letter)) || letter == '-' ||
        letter == '_') {
      anchor += letter;
    }
  }
  return anchor;
}

TEST_P(Manual, LinksLeadSomewhere) {
  const std::string own = SourcePath(GetParam());
  for (size_t at = page_.find("]("); at != page_.npos;
       at = page_.find("](", at + 1)) {
    const std::string link = page_.substr(at + 2, page_.find(')', at) - at - 2);
    if (link.starts_with("https://")) continue;
    const size_t hash = link.find('#');
    const std::string path =
        hash == 0 ? own : JoinPath(FolderOf(own), link.substr(0, hash));
    ASSERT_TRUE(IsFile(path) || IsFolder(path)) << link;
    if (hash == link.npos) continue;
    ASSERT_OK_AND_ASSIGN(const std::string other, ReadFile(path));
    EXPECT_TRUE(std::ranges::any_of(SplitLines(other), [&](std::string_view
                                                               line) {
      return line.starts_with("##") && AnchorOf(line) == link.substr(hash + 1);
    })) << link;
  }
}

INSTANTIATE_TEST_SUITE_P(, Manual, testing::ValuesIn(Pages()),
                         [](const auto& each) {
                           return std::string(StemOf(each.param));
                         });

TEST(ManualReading, FindsCommandsAndLeavesOutComments) {
  EXPECT_THAT(CommandsIn("dslint prose\n    dslint a/    why\n```sh\ndsprep b\n"
                         "```\n```text\n    dstrain output\n```\n"),
              testing::ElementsAre("dslint a/", "dsprep b"));
}

}  // namespace
}  // namespace ds
