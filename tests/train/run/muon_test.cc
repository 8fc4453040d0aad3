#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/random.h"
#include "train/run/optimizer.h"

namespace ds {
namespace {

using Values = std::vector<float>;

double Dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// A backbone's kernel, a neck's of two blocks, and a head.
class MuonStep : public testing::Test {
 protected:
  static Graph MakeGraph() {
    GraphBuilder net(8);
    net.SetBlock(0);
    const NodeId first =
        net.Unit("backbone", net.kInput, 16, 3, 1, Activation::kRelu);
    net.SetBlock(Node::kNoBlock);
    const NodeId second = net.Unit("neck", first, 128, 3, 1, Activation::kRelu);
    const NodeId head = net.Conv("head", second, 5, 1, 1, /*bias=*/true);
    return std::move(net).Finish({head});
  }

  // From a gradient whose even filters are thirty times the odd ones.
  Weights After(float scale, bool good = true) const {
    Network network(graph_, start_, {});
    Optimizer optimizer({.muon = true, .backbone_share = 0.5}, network, {});
    Weights gradients = RandomWeights(graph_, 1);
    for (auto& [name, array] : gradients) {
      const size_t filter = array.values.size() / array.shape[0];
      for (size_t i = 0; i < array.values.size(); ++i)
        array.values[i] *= i / filter % 2 == 0 ? 30 * scale : scale;
    }
    const std::span<float> flat = network.gradients().span();
    network.layout().Flatten(gradients, Device(), flat);
    const Tally tally = {.dials = optimizer.DialsAt(0.01, 1),
                         .step_is_good = good};
    optimizer.Step(&tally);
    EXPECT_EQ(network.gradients().Download(), Values(flat.size()));
    return network.layout().Unflatten(optimizer.Result());
  }

  const Graph graph_ = MakeGraph();
  const Weights start_ = RandomWeights(graph_, 0);
};

TEST_F(MuonStep, TurnsAKernelByItsRateWhateverTheGradientsSize) {
  for (const float scale : {1e-11f, 1e-4f, 1e3f, 1e11f}) {
    const Weights after = After(scale);
    for (const auto& [name, angle] :
         {std::pair{"backbone/kernel", 0.025}, {"neck/kernel", 0.05}}) {
      const Values& old = start_.at(name).values;
      const Values& now = after.at(name).values;
      EXPECT_NEAR(Dot(now, now) / Dot(old, old), 1, 1e-4);
      EXPECT_NEAR(
          std::acos(Dot(old, now) / std::sqrt(Dot(old, old) * Dot(now, now))),
          angle, 1e-3);
    }
  }
}

TEST_F(MuonStep, KeepsAKernelsLengthForEveryFiniteGradient) {
  const Values& old = start_.at("neck/kernel").values;
  for (int exponent = -42; exponent <= 34; exponent += 2) {
    const Values now = After(std::pow(10.f, exponent)).at("neck/kernel").values;
    EXPECT_NEAR(Dot(now, now) / Dot(old, old), 1, 1e-4) << exponent;
  }
}

TEST_F(MuonStep, MovesWeakFiltersAsFarAsStrongOnes) {
  Values change = After(1).at("backbone/kernel").values;
  std::ranges::transform(change, start_.at("backbone/kernel").values,
                         change.begin(), std::minus());
  const std::span strong = std::span(change).first(72);
  const std::span weak = std::span(change).subspan(72, 72);
  EXPECT_NEAR(std::sqrt(Dot(weak, weak) / Dot(strong, strong)), 1, 0.45);
}

TEST_F(MuonStep, LeavesTheHeadToAdam) {
  EXPECT_NEAR(std::abs(After(1).at("head/kernel").values[0] -
                       start_.at("head/kernel").values[0]),
              0.01, 1e-4);
}

TEST_F(MuonStep, ChangesNothingForABadStepOrNoGradient) {
  EXPECT_EQ(After(NAN, /*good=*/false), start_);
  EXPECT_EQ(After(0), start_);
}

}  // namespace
}  // namespace ds
