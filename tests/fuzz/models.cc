// The first byte picks a checkpoint, timm's weights, or one of the two texts
// that a checksum guards: a model's description and a run's state.
#include "base/files.h"
#include "base/output_file.h"
#include "base/paths.h"
#include "tests/fuzz/target.h"
#include "tests/support/testing.h"
#include "tests/train/small_models.h"
#include "train/export/deepstream.h"
#include "train/export/onnx_model.h"
#include "train/network/fold.h"
#include "train/network/layer_table.h"
#include "train/network/model_check.h"
#include "train/network/model_file.h"
#include "train/network/prune.h"
#include "train/network/safetensors.h"
#include "train/pretrained/timm.h"
#include "train/run/checkpoint.h"

namespace ds {
namespace {

enum Kind : char { kFile, kDescription, kState, kTimm, kKinds };

// A larger model takes longer, on the same paths.
constexpr int64_t kMostValues = 100'000;

std::string MetadataOf(const std::string& file, const std::string& key) {
  return ParseSafetensors(file).value().metadata.at(key);
}

std::string TimmFile() {
  const Array kernel = {{2, 3, 1, 1}, {1, 2, 3, 4, 5, 6}};
  const Array pair = {{2}, {1, 2}};
  return SerializeSafetensors({{"conv1.weight", &kernel},
                               {"layer1.0.bn1.weight", &pair},
                               {"layer1.0.bn1.running_var", &pair}},
                              {});
}

std::vector<std::string> Seeds() {
  const auto seed = [](Kind kind, std::string_view bytes) {
    return std::string(1, kind).append(bytes);
  };
  const std::string checkpoint =
      ReadFile(
          SourcePath("tests/train/network/stored/checkpoint-1.safetensors"))
          .value();
  std::vector<std::string> seeds = {
      seed(kFile, checkpoint),
      seed(kState, MetadataOf(checkpoint, "training/state")),
      seed(kTimm, TimmFile())};
  for (const Model& model : {SmallYolo(), SmallDetectNet(), SmallDsnet()}) {
    seeds.push_back(
        seed(kDescription, MetadataOf(SerializeModel(model), "dskit.model")));
  }
  return seeds;
}

bool IsSmall(const Model& model) {
  const std::vector<Size> sizes = model.graph.SizesFor(model.input.size);
  int64_t values = CountParameters(model.graph);
  for (size_t id = 0; id < sizes.size(); ++id) {
    values += sizes[id].Area() * model.graph.nodes[id].channels;
  }
  return values <= kMostValues;
}

// All that walks a graph without running it.
void Walk(Model model) {
  DS_CHECK(!LayerTable(model.graph, model.input.size).empty());
  if (!IsSmall(model)) return;
  model.weights = RandomWeights(model.graph, 0);
  const Model pruned =
      Prune(model, {.threshold = 0.9, .granularity = 1, .min_filters = 1})
          .value();
  DS_CHECK(CheckModel(pruned).ok());
  const Model folded = FoldBatchNorms(pruned);
  for (const Parameter& parameter : ParametersOf(folded.graph)) {
    DS_CHECK(std::ssize(folded.weights.at(parameter.name).values) ==
             parameter.size());
  }
  const bool deepstream = NvinferConfig(model).ok() && model.input.bgr;
  DS_CHECK(!ToOnnx(model, {.deepstream = deepstream}).empty());
}

absl::Status ReadCheckpoint(std::string_view bytes) {
  const std::string path = JoinPath(FuzzFolder(), "checkpoint");
  DS_CHECK(WriteFile(path, bytes).ok());
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, LoadCheckpoint(path));
  const RunState& state = checkpoint.state;
  DS_CHECK(state.step >= 0 && state.slice > 0 && state.first_ranks > 0);
  for (const Parameter& parameter : ParametersOf(checkpoint.model.graph)) {
    DS_CHECK(std::ssize(checkpoint.model.weights.at(parameter.name).values) ==
             parameter.size());
  }
  return absl::OkStatus();
}

absl::Status Read(std::string_view bytes) {
  if (bytes.empty()) return BadInput({}, "no bytes");
  const int kind = static_cast<uint8_t>(bytes[0]) % kKinds;
  bytes.remove_prefix(1);
  if (kind == kFile) return ReadCheckpoint(bytes);
  if (kind == kState) {
    Extras extras;
    extras.metadata["state"] = bytes;
    return ReadCheckpoint(SerializeModel(SmallYolo(), extras));
  }
  if (kind == kTimm) {
    ASSIGN_OR_RETURN(const Safetensors file, ParseSafetensors(bytes));
    return FromTimm(file.arrays).status();
  }
  ASSIGN_OR_RETURN(Model model, ParseDescription(bytes));
  Walk(std::move(model));
  return absl::OkStatus();
}

}  // namespace

const FuzzTarget kModelsTarget = {"models", Seeds, Read};

}  // namespace ds
