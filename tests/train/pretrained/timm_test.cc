#include "train/pretrained/timm.h"

#include <cmath>

#include "tests/support/testing.h"
#include "tests/train/experiments.h"
#include "train/network/network.h"
#include "train/network/safetensors.h"
#include "train/pretrained/starting_model.h"

namespace ds {
namespace {

// From -1 to 1, and one line in any language.
double Noise(int64_t index, int64_t seed) {
  return (index + seed) * (index + seed) % 1009 / 504.0 - 1;
}

// The state dict of timm's resnet18 or resnet50. Each array is noise, seeded by
// the length of its name. The variances are small, so that epsilon matters.
class StateDict {
 public:
  explicit StateDict(int depth) {
    AddLayer("conv1", "bn1", 3, 64, 7);
    int input = 64;
    for (int stage = 0; stage < 4; ++stage) {
      const int width = 64 << stage;
      const int output = depth == 18 ? width : 4 * width;
      const int blocks = depth == 18 ? 2 : std::array{3, 4, 6, 3}[stage];
      for (int block = 0; block < blocks; ++block, input = output) {
        const std::string at = fmt::format("layer{}.{}.", stage + 1, block);
        AddLayer(at + "conv1", at + "bn1", input, width, depth == 18 ? 3 : 1);
        AddLayer(at + "conv2", at + "bn2", width, width, 3);
        if (depth == 50) AddLayer(at + "conv3", at + "bn3", width, output, 1);
        if (input == output) continue;
        AddLayer(at + "downsample.0", at + "downsample.1", input, output, 1);
      }
    }
    Add("fc.weight", {10, input}, 0, 1);
  }

  std::string Serialize() const {
    std::map<std::string, const Array*> pointers;
    for (const auto& [name, array] : arrays_) pointers[name] = &array;
    return SerializeSafetensors(pointers, {});
  }

 private:
  void Add(const std::string& name, const std::vector<int64_t>& shape,
           double middle, double reach) {
    Array& array = arrays_[name] = {shape};
    array.values.resize(Parameter{.shape = shape}.size());
    int64_t index = 0;
    for (float& value : array.values) {
      value = middle + reach * Noise(index++, name.size());
    }
  }

  void AddLayer(const std::string& conv, const std::string& norm, int input,
                int output, int kernel) {
    Add(conv + ".weight", {output, input, kernel, kernel}, 0,
        std::sqrt(2.0 / (input * kernel * kernel)));
    Add(norm + ".weight", {output}, 0.04, 0.01);
    Add(norm + ".bias", {output}, 0, 0.1);
    Add(norm + ".running_mean", {output}, 0, 0.1);
    Add(norm + ".running_var", {output}, 0.0015, 0.001);
    Add(norm + ".num_batches_tracked", {}, 0, 0);
  }

  Weights arrays_;
};

// For each cell of the backbone's last layer, its channels weighted by noise.
std::vector<float> TopOf(Model model) {
  std::erase_if(model.graph.nodes, [&](const Node& node) {
    return node.op != Op::kInput && node.block == Node::kNoBlock;
  });
  model.graph.outputs = {static_cast<NodeId>(model.graph.nodes.size() - 1)};
  std::vector<float> pixels(3 * model.input.size.Area());
  for (size_t i = 0; i < pixels.size(); ++i) {
    const int channel = 2 - i % 3;  // The noise is RGB, and the network's BGR.
    pixels[i / 3 * 3 + channel] =
        255 * (0.5 + Noise(i, 0) / 2) - model.input.mean[channel];
  }
  Network network(model.graph, model.weights, {});
  const Head top = network.Infer({pixels.data(), 1, model.input.size}).front();
  std::vector<float> sums(top.grid.Area());
  for (int i = 0; i < top.Offset(1, 0); ++i) {
    sums[i / top.channels] += top.values[i] * Noise(i % top.channels, 1);
  }
  return sums;
}

TEST(Timm, TheBackboneGivesTimmsActivations) {
  // From forward_features of timm 1.1.0, on the same weights and picture.
  const std::pair<int, std::vector<float>> cases[] = {
      {18, {-2.94206, 9.0839, 5.38678, -6.53695, -15.68159, 4.27056}},
      {50, {200.59922, 137.44921, 89.85503, -42.13706, 91.13331, 279.84963}},
  };
  const TempFolder folder;
  for (const auto& [depth, expected] : cases) {
    Experiment experiment = YoloExperiment(3, BackboneKind::kResNet, depth);
    // ImageNet's, so that the padding has the same colour too.
    experiment.input.mean = {103.53, 116.28, 123.675};
    experiment.training.start = {
        StartConfig::Kind::kWeights,
        folder.Write("model.safetensors", StateDict(depth).Serialize())};
    ASSERT_OK_AND_ASSIGN(Model model, StartingModel(experiment));
    EXPECT_THAT(TopOf(std::move(model)),
                testing::Pointwise(testing::FloatNear(0.01), expected));
  }
}

}  // namespace
}  // namespace ds
