#include "train/network/model_file.h"

#include <filesystem>

#include "base/files.h"
#include "tests/support/memory_cap.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"
#include "tests/train/small_models.h"
#include "train/network/safetensors.h"
#include "train/run/checkpoint.h"

namespace ds {
namespace {

using testing::HasSubstr;

constexpr char kStoredModel[] =
    "tests/train/network/stored/model-1.safetensors";
constexpr char kStoredCheckpoint[] =
    "tests/train/network/stored/checkpoint-1.safetensors";

void ExpectSame(const Model& model, const Model& want) {
  EXPECT_EQ(model.classes, want.classes);
  EXPECT_TRUE(model.input == want.input);
  EXPECT_TRUE(model.detector == want.detector);
  EXPECT_TRUE(model.graph == want.graph);
  EXPECT_TRUE(model.weights == want.weights);
}

std::string DescriptionOf(const Model& model) {
  return ParseSafetensors(SerializeModel(model))
      .value()
      .metadata["dskit.model"];
}

TEST(ModelFile, KeepsAllOfAModel) {
  const TempFolder folder;
  for (const Model& want : {SmallYolo(), SmallDetectNet(), SmallDsnet()}) {
    ASSERT_OK(SaveModel(folder / "m", want));
    ASSERT_OK_AND_ASSIGN(const Model model, LoadModel(folder / "m"));
    ExpectSame(model, want);
  }
}

TEST(ModelFile, ANameThatIsNotUtf8DoesNotCostTheModel) {
  const TempFolder folder;
  Model model = SmallYolo();
  model.classes[1] = "caf\xE9";
  ASSERT_OK(SaveModel(folder / "m", model));
  ASSERT_OK_AND_ASSIGN(model, LoadModel(folder / "m"));
  EXPECT_EQ(model.classes[1], "caf\uFFFD");
}

// The stored files must never be written again: every release has to open them.
TEST(ModelFile, OpensVersion1) {
  for (const auto& [name, want] : {std::pair("model", SmallYolo()),
                                   std::pair("detectnet", SmallDetectNet()),
                                   std::pair("dsnet", SmallDsnet())}) {
    ASSERT_OK_AND_ASSIGN(
        const Model model,
        LoadModel(SourcePath(
            fmt::format("tests/train/network/stored/{}-1.safetensors", name))));
    ExpectSame(model, want);
  }
  ASSERT_OK_AND_ASSIGN(const Checkpoint checkpoint,
                       LoadCheckpoint(SourcePath(kStoredCheckpoint)));
  ExpectSame(checkpoint.model, SmallYolo());
  EXPECT_THAT(checkpoint.learner.at("tally").values,
              testing::ElementsAre(3, 4));
  const RunState& state = checkpoint.state;
  EXPECT_EQ(std::tie(state.identity.spec, state.identity.validation_hash,
                     state.step, state.slice, state.best_score, state.history),
            std::tuple("spec", 6U, 7, 2, 0.5, "rows"));
}

TEST(ModelFile, RefusesANewerVersionByName) {
  const TempFolder folder;
  const std::string bytes = ReadFile(SourcePath(kStoredModel)).value();
  const std::string path = folder.Write(
      "m", Replaced(bytes, R"("dskit.version":"1")", R"("dskit.version":"2")"));
  EXPECT_THAT(MessageOf(LoadModel(path).status()), HasSubstr("version 2"));
}

TEST(ModelFile, NoDamageGoesUnnoticed) {
  const TempFolder folder;
  const std::string bytes = ReadFile(SourcePath(kStoredModel)).value();
  for (size_t at = 0; at < bytes.size(); at += 7) {
    std::string flipped = bytes;
    flipped[at] ^= 4;
    EXPECT_FALSE(LoadModel(folder.Write("m", flipped)).ok()) << at;
    EXPECT_FALSE(LoadModel(folder.Write("m", bytes.substr(0, at))).ok()) << at;
  }
}

TEST(ModelFile, AGraphThatDoesNotFitItselfIsRefused) {
  const TempFolder folder;
  Model model = SmallYolo();
  model.graph.nodes[2].inputs = {3};
  ASSERT_OK(SaveModel(folder / "m", model));
  EXPECT_THAT(MessageOf(LoadModel(folder / "m").status()),
              HasSubstr("unit_bn does not fit"));
}

TEST(ModelFile, NamesAFieldThatItWouldMisread) {
  const std::string cases[][3] = {
      {R"("mish")", R"("silu")", "graph: nodes: activation: an unknown name"},
      {R"("kernel":3)", R"("kernel":4294967299)", "kernel: expected a whole"},
      {R"("kernel":3)", R"("kernel":1e300)", "kernel: expected a whole"},
      {R"("scale":1.0)", R"("scale":1e300)", "scale: expected a number"},
      {"[1.0,2.0,3.0]", "[1.0]", "mean: expected a list of 3"},
      {R"("bgr":true)", R"("bgr":"yes")", "bgr: expected true or false"},
      {R"("yolo")", R"("detr")", "names no detector"},
  };
  const std::string sound = DescriptionOf(SmallYolo());
  for (const auto& [before, after, message] : cases) {
    EXPECT_THAT(
        MessageOf(ParseDescription(Replaced(sound, before, after)).status()),
        HasSubstr(message));
  }
}

TEST(ModelFile, ALargeFileOfAnotherKindIsNotRead) {
  const TempFolder folder;
  std::filesystem::resize_file(folder.Write("video", ""), 1'000'000'000);
  const MemoryCap cap(100);
  EXPECT_THAT(MessageOf(LoadModel(folder / "video").status()),
              HasSubstr("not a safetensors file"));
}

}  // namespace
}  // namespace ds
