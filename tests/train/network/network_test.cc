#include "train/network/network.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "tests/train/gpu.h"
#include "train/compute/check.h"

namespace ds {
namespace {

constexpr Size kSize = {26, 18};
constexpr int kCount = 3;

// Every op, on sizes that Winograd's tiles do not divide.
Graph EveryOp(Activation activation) {
  GraphBuilder net(3);
  net.SetBlock(0);
  const NodeId stem = net.Unit("stem", net.kInput, 32, 3, 1, activation);
  net.SetBlock(1);
  const NodeId half =
      net.Unit("half", net.Slice(stem, 16, 16), 16, 3, 1, activation);
  const NodeId wide =
      net.Conv("wide", net.Concat({half, stem}), 32, 3, 1, true);
  const NodeId sum = net.Add("sum", {wide, stem}, activation);
  net.SetBlock(Node::kNoBlock);
  const NodeId small =
      net.Unit("small", net.MaxPool(sum, 2, 2), 80, 3, 1, activation);
  const NodeId joined =
      net.Concat({net.Upsample(net.MaxPool(small, 5, 1)), sum});
  const NodeId head = net.Conv("head", joined, 7, 1, 1, true);
  const NodeId other =
      net.Conv("other", net.Add("relu", {small}, activation), 5, 3, 2);
  return std::move(net).Finish({head, other});
}

std::vector<float> Noise(size_t count, uint64_t seed) {
  Random random({seed});
  std::vector<float> values(count);
  for (float& value : values) value = random.Normal();
  return values;
}

// A fixed linear function of the heads. Leaves its gradient in the network.
double Probe(Network& network, Device device = {}) {
  const int channels = network.graph().nodes[0].channels;
  const Buffer<float> images(device,
                             Noise(kCount * kSize.Area() * channels, 1));
  double loss = 0;
  for (const Head& head :
       network.Forward({images.data(), kCount, kSize}, kCount)) {
    const std::vector<float> slopes = Noise(head.Offset(kCount, 0), 2);
    CopyBytes(device, head.gradients, slopes.data(),
              std::span(slopes).size_bytes());
    const std::vector values = Download(device, head.values, slopes.size());
    for (size_t i = 0; i < slopes.size(); ++i) loss += slopes[i] * values[i];
  }
  network.Backward();
  return loss;
}

// The batch's mean and mean square of each channel.
std::vector<float> MomentsOf(Network& network) {
  std::vector<float> moments;
  for (const ChannelSums& sums : network.statistics().sums.Download())
    moments.insert(moments.end(), {sums.drift, sums.spread});
  return moments;
}

TEST(Network, ALeanPassGivesTheSameGradientsAndMoments) {
  for (const Activation activation : {Activation::kMish, Activation::kRelu}) {
    const Graph graph = EveryOp(activation);
    Network full(graph, RandomWeights(graph, 3), Device());
    Network lean(graph, RandomWeights(graph, 3), Device(), {},
                 /*lean_above_bytes=*/0);
    EXPECT_EQ(Probe(lean), Probe(full));
    EXPECT_TRUE(lean.gradients().Download() == full.gradients().Download());
    EXPECT_EQ(MomentsOf(lean), MomentsOf(full));
  }
}

TEST(Network, GradientsMatchFiniteDifferences) {
  const Graph graph = EveryOp(Activation::kMish);
  Network network(graph, RandomWeights(graph, 3), Device());
  Probe(network);
  const std::vector<float> gradients = network.gradients().Download();
  const std::vector<float> start = network.weights().Download();
  for (const auto& [parameter, offset] : network.layout().entries) {
    if (parameter.IsStatistic()) continue;
    double norm = 0;
    for (int i = 0; i < parameter.size(); ++i)
      norm += std::pow(gradients[offset + i], 2);
    norm = std::sqrt(norm);
    const auto along_gradient = [&, offset = offset,
                                 size = parameter.size()](double step) {
      std::vector<float> moved = start;
      for (int i = 0; i < size; ++i)
        moved[offset + i] += step * gradients[offset + i] / norm;
      network.weights().Upload(moved);
      return Probe(network);
    };
    const double slope = (along_gradient(1e-3) - along_gradient(-1e-3)) / 2e-3;
    EXPECT_NEAR(slope / norm, 1, 0.02) << parameter.name;
  }
}

TEST(Network, TheCpusLayersAgreeWithACards) {
  for (const Activation activation :
       {Activation::kLeakyRelu, Activation::kRelu, Activation::kMish}) {
    for (const bool frozen : {false, true}) {
      const Graph graph = EveryOp(activation);
      const Weights weights = RandomWeights(graph, 3);
      const Freezing freezing = {.statistics = frozen};
      Network ours(graph, weights, Device(), freezing);
      Network torch(graph, weights, {.like_card = true}, freezing);
      EXPECT_NEAR(Probe(ours), Probe(torch), 0.02);
      // A pool's winner or a ReLU's side may change with the last digit.
      EXPECT_LT(RelativeError(ours.gradients().Download(),
                              torch.gradients().Download()),
                5e-3);
      EXPECT_LT(RelativeError(MomentsOf(ours), MomentsOf(torch)), 1e-5);
    }
  }
}

TEST(Network, PoolsOfEveryWindowAgreeWithACards) {
  for (const int side : {1, 2, 3, 4, 5, 15}) {
    for (const int stride : {1, 2, 3, 4}) {
      GraphBuilder net(3);
      const NodeId input = net.Conv("conv", net.kInput, 8, 1);
      const NodeId pool = net.MaxPool(input, side, stride);
      const Graph graph = std::move(net).Finish({pool});
      Network ours(graph, RandomWeights(graph, 3), Device());
      Network cards(graph, RandomWeights(graph, 3), {.like_card = true});
      EXPECT_NEAR(Probe(ours), Probe(cards), 1e-3) << side << " " << stride;
      EXPECT_LT(RelativeError(ours.gradients().Download(),
                              cards.gradients().Download()),
                1e-4)
          << side << " " << stride;
    }
  }
}

// Sliced from channel 1, the same numbers cannot be read eight at a time.
TEST(Network, PackedAndLooseRowsGiveTheSame) {
  const auto gradients = [](Precision precision, int first) {
    GraphBuilder net(32);
    const NodeId wide = net.BatchNorm("a", net.kInput, Activation::kMish);
    const NodeId moved =
        first == 0 ? wide : net.Concat({net.Slice(wide, 0, first), wide});
    const NodeId x = net.Slice(moved, first, 32);
    const NodeId y = net.Add(
        "sum", {x, net.Upsample(net.MaxPool(x, 3, 2)), net.MaxPool(x, 5, 1)},
        Activation::kMish);
    const NodeId z = net.BatchNorm("b", x, Activation::kLeakyRelu);
    const Graph graph = std::move(net).Finish({y, z});
    Network network(graph, RandomWeights(graph, 3),
                    {.precision = precision, .like_card = true});
    Probe(network);
    return network.gradients().Download();
  };
  for (const Precision precision : {Precision::kBFloat16, Precision::kFloat16})
    EXPECT_LT(RelativeError(gradients(precision, 1), gradients(precision, 0)),
              1e-3);
}

TEST(GpuKernels, GiveTheCpusGradientsThroughEveryOp) {
  OPEN_CARD_OR_SKIP(card);
  for (const Activation activation : {Activation::kRelu, Activation::kMish}) {
    const Graph graph = EveryOp(activation);
    Network exact(graph, RandomWeights(graph, 3), Device());
    Probe(exact);
    for (const Precision precision : PrecisionsOf(card)) {
      Device device = card;
      device.precision = precision;
      Network network(graph, RandomWeights(graph, 3), device);
      Probe(network, device);
      const bool is_exact = precision == Precision::kFloat32;
      EXPECT_LT(RelativeError(network.gradients().Download(),
                              exact.gradients().Download()),
                is_exact ? 5e-3 : 0.2);
      EXPECT_LT(RelativeError(MomentsOf(network), MomentsOf(exact)),
                is_exact ? 1e-5 : 5e-3);
    }
  }
}

TEST(Network, BFloat16FollowsFloat32) {
  const Graph graph = EveryOp(Activation::kLeakyRelu);
  const Weights weights = RandomWeights(graph, 3);
  Network exact(graph, weights, Device());
  Probe(exact);
  for (const bool like_card : {false, true}) {
    Network rough(graph, weights,
                  {.precision = Precision::kBFloat16, .like_card = like_card});
    Probe(rough);
    EXPECT_LT(RelativeError(rough.gradients().Download(),
                            exact.gradients().Download()),
              0.2);
    EXPECT_LT(RelativeError(MomentsOf(rough), MomentsOf(exact)), 5e-3);
  }
}

TEST(Network, ASmallSliceIsNormalisedWithThoseBeforeIt) {
  GraphBuilder net(1);
  const NodeId norm = net.BatchNorm("norm", net.kInput, Activation::kNone);
  const Graph graph = std::move(net).Finish({norm});
  Network network(graph, RandomWeights(graph, 0), Device());
  const auto first_output = [&](std::array<float, 2> image, int batch_size) {
    return network.Forward({image.data(), 1, {2, 1}}, batch_size)[0].values[0];
  };
  EXPECT_NEAR(first_output({1, -1}, 3), 1, 1e-3);
  // Each slice makes up half of the pool: the mean is 2, the mean square 9.
  EXPECT_NEAR(first_output({5, 3}, 3), 3 / std::sqrt(9 - 2 * 2), 1e-3);
  EXPECT_NEAR(first_output({5, 3}, 1), 1, 1e-3);
}

TEST(Network, FrozenBlocksHaveNoGradientButTheirBatchNormsDo) {
  const Graph graph = EveryOp(Activation::kLeakyRelu);
  const Network network(graph, RandomWeights(graph, 3), Device(),
                        {.blocks = {0}});
  for (const auto& [parameter, offset] : network.layout().entries) {
    const bool is_fixed =
        parameter.name == "stem/kernel" || parameter.IsStatistic();
    EXPECT_EQ(offset >= network.layout().trainable, is_fixed) << parameter.name;
  }
}

}  // namespace
}  // namespace ds
