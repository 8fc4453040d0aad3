#include "train/network/model_file.h"

#include "base/files.h"
#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"
#include "train/run/checkpoint.h"

namespace ds {
namespace {

using testing::HasSubstr;

constexpr char kStoredModel[] =
    "tests/train/network/stored/model-1.safetensors";
constexpr char kStoredCheckpoint[] =
    "tests/train/network/stored/checkpoint-1.safetensors";

// What the stored files hold.
Model SmallModel() {
  GraphBuilder net(3);
  const NodeId unit = net.Unit("unit", net.kInput, 2, 3, 2, Activation::kMish);
  const NodeId head = net.Conv("head", net.MaxPool(unit, 2, 2), 7, 1, 1, true);
  Model model = {
      {"car", "Fußgänger"},
      {.size = {64, 32}, .bgr = true, .mean = {1, 2, 3}, .fit = FitMode::kPad},
      YoloConfig{.heads = {{.anchors = {{10, 20.5}}, .grid_extend = 0.25}},
                 .class_weights = {1, 2}},
      std::move(net).Finish({head})};
  model.weights = RandomWeights(model.graph, 1);
  return model;
}

void ExpectIsSmallModel(const Model& model) {
  const Model want = SmallModel();
  EXPECT_EQ(model.classes, want.classes);
  EXPECT_TRUE(model.input == want.input);
  EXPECT_TRUE(model.detector == want.detector);
  EXPECT_TRUE(model.graph == want.graph);
  EXPECT_TRUE(model.weights == want.weights);
}

TEST(ModelFile, KeepsAllOfAModel) {
  const TempFolder folder;
  ASSERT_OK(SaveModel(folder / "m", SmallModel()));
  ASSERT_OK_AND_ASSIGN(const Model model, LoadModel(folder / "m"));
  ExpectIsSmallModel(model);
}

TEST(ModelFile, OpensVersion1) {
  ASSERT_OK_AND_ASSIGN(const Model model, LoadModel(SourcePath(kStoredModel)));
  ExpectIsSmallModel(model);
  ASSERT_OK_AND_ASSIGN(const Checkpoint checkpoint,
                       LoadCheckpoint(SourcePath(kStoredCheckpoint)));
  ExpectIsSmallModel(checkpoint.model);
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
  Model model = SmallModel();
  model.graph.nodes[2].inputs = {3};
  ASSERT_OK(SaveModel(folder / "m", model));
  EXPECT_THAT(MessageOf(LoadModel(folder / "m").status()),
              HasSubstr("unit_bn does not fit"));
}

}  // namespace
}  // namespace ds
