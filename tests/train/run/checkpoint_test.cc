#include "train/run/checkpoint.h"

#include <cmath>

#include "tests/support/sample_specs.h"
#include "tests/support/testing.h"
#include "tests/train/batches.h"
#include "tests/train/experiments.h"
#include "tests/train/small_models.h"
#include "train/network/model_file.h"
#include "train/run/learner.h"

namespace ds {
namespace {

using testing::HasSubstr;

Learner MuonLearner(const Model& model) {
  Experiment experiment = DsnetExperiment(2);
  experiment.training.optimizer.average_weights = true;
  return {experiment, model, Device(), 1};
}

Batch OneImage(Size size) {
  std::vector<float> values(3 * size.Area());
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(i * i * 1.0);
  return BatchOf(size, values, {{Target{{8, 4, 40, 28}, 1}}});
}

// The stored file must never be written again: every release has to resume it.
TEST(Checkpoint, OfVersion1WithMuonGoesOn) {
  ASSERT_OK_AND_ASSIGN(
      const Checkpoint stored,
      LoadCheckpoint(SourcePath(
          "tests/train/network/stored/muon-checkpoint-1.safetensors")));
  EXPECT_EQ(stored.state.step, 1);
  EXPECT_TRUE(stored.model.graph == SmallDsnet().graph);
  Learner learner = MuonLearner(stored.model);
  ASSERT_OK(learner.Restore(stored.learner));
  EXPECT_TRUE(learner.State() == stored.learner);
  learner.Step(OneImage(stored.model.input.size), 0.01, 2);
  EXPECT_EQ(learner.ReadTally().steps, 2);
  EXPECT_EQ(learner.ReadTally().skipped_steps, 0);
}

TEST(Checkpoint, OfANewerReleaseIsRefusedByNameAndNotPassedOver) {
  const TempFolder folder;
  ASSERT_OK(SaveCheckpoint(folder.path(), {SmallYolo(), {}, {.step = 1}}));
  ASSERT_OK(SaveCheckpoint(folder.path(), {SmallYolo(), {}, {.step = 2}}));
  const std::string newest = "checkpoints/step-000000002.safetensors";
  const std::string bytes = folder.Read(newest);
  folder.Write(newest, Replaced(bytes, R"("dskit.version":"1")",
                                R"("dskit.version":"2")"));
  const absl::Status status = LoadNewestCheckpoint(folder.path()).status();
  EXPECT_THAT(MessageOf(status), HasSubstr("format version 2"));
  EXPECT_EQ(LocationOf(status).path, folder / newest);

  folder.Write(newest, bytes.substr(0, 100));
  ASSERT_OK_AND_ASSIGN(const auto older, LoadNewestCheckpoint(folder.path()));
  EXPECT_EQ(older->state.step, 1);
}

TEST(Checkpoint, NamesAStateThatNoRunCanHave) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"slice": 0})", "slice is 0"},
      {R"({"first_ranks": 0})", "first_ranks is 0"},
      {R"({"step": -1})", "step is -1"},
      {R"({"closed_epochs": 2147483647})", "closed_epochs is 2147483647"},
      {R"({"schedule": {"stopped": 1}})", "schedule: stopped: expected"},
      {"{", "not a JSON object"},
  };
  const TempFolder folder;
  for (const auto& [state, message] : cases) {
    const std::string path = folder.Write(
        "c", SerializeModel(SmallYolo(), {.metadata = {{"state", state}}}));
    EXPECT_THAT(MessageOf(LoadCheckpoint(path).status()), HasSubstr(message));
  }
}

}  // namespace
}  // namespace ds
