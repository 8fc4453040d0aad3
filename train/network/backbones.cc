#include "train/network/backbones.h"

#include <array>
#include <map>

#include "base/status.h"

namespace ds {
namespace {

class Backbone {
 public:
  Backbone(GraphBuilder& builder, const BackboneConfig& config)
      : builder_(builder), config_(config) {}

  Features ResNet() {
    const std::map<int, std::array<int, 4>> block_counts = {
        {10, {1, 1, 1, 1}}, {18, {2, 2, 2, 2}},   {34, {3, 4, 6, 3}},
        {50, {3, 4, 6, 3}}, {101, {3, 4, 23, 3}},
    };
    DS_CHECK(block_counts.contains(config_.depth));
    const bool pools = config_.pooling || config_.torchvision;
    const std::array strides = {pools ? 1 : 2, 2, 2, config_.pooling ? 2 : 1};

    NodeId x = Layer("conv1", "bn_conv1", GraphBuilder::kInput, 64, 7, 2,
                     Activation::kRelu);
    if (pools) x = builder_.MaxPool(x, 3, 2);
    std::array<NodeId, 4> stages;
    for (int stage = 0; stage < 4; ++stage) {
      builder_.SetBlock(stage + 1);
      for (int i = 0; i < block_counts.at(config_.depth)[stage]; ++i) {
        x = Residual(fmt::format("block_{}{:c}_", stage + 1, 'a' + i), x,
                     64 << stage, i == 0 ? strides[stage] : 1, i == 0);
      }
      stages[stage] = x;
    }
    return {stages[1], stages[2], stages[3]};
  }

  Features DarkNet() {
    DS_CHECK(config_.depth == 19 || config_.depth == 53);
    const bool csp = config_.kind == BackboneKind::kCspDarkNet;
    NodeId x = Unit("conv1", GraphBuilder::kInput, 32, 3);
    std::array<NodeId, 6> blocks;
    for (int block = 1; block <= 5; ++block) {
      builder_.SetBlock(block);
      if (config_.depth == 19) {
        x = builder_.MaxPool(x, 2, 2);
        x = csp ? Csp19Block(block, x) : Dark19Block(block, x);
      } else {
        x = Unit(fmt::format("conv{}", block + 1), x, WidthOf(block), 3, 2);
        x = csp ? Csp53Block(block, x) : Dark53Block(block, x, WidthOf(block));
      }
      blocks[block] = x;
    }
    return {blocks[3], blocks[4], blocks[5]};
  }

  Features Tiny() {
    NodeId x = Unit("conv_0", GraphBuilder::kInput, 32, 3, 2);
    builder_.SetBlock(1);
    x = Unit("conv_1", x, 64, 3, 2);
    std::array<NodeId, 5> transitions;
    for (int block = 2; block <= 4; ++block) {
      builder_.SetBlock(block);
      const auto name = [&](int i) {
        return fmt::format("conv_{}_conv_{}", block, i);
      };
      const int half = 8 << block;
      const NodeId route = Unit(name(0), x, 2 * half, 3);
      const NodeId a =
          Unit(name(1), builder_.Slice(route, half, half), half, 3);
      const NodeId b = Unit(name(2), a, half, 3);
      transitions[block] = Unit(name(3), builder_.Concat({b, a}), 2 * half, 1);
      x = builder_.MaxPool(builder_.Concat({route, transitions[block]}), 2, 2);
    }
    builder_.SetBlock(5);
    return {transitions[3], transitions[4], Unit("conv_5", x, 512, 3)};
  }

  // A ResNet for a few cores: it starts at stride 4, where layers stop waiting
  // for memory, and is narrow.
  Features Slim() {
    NodeId x = Unit("stem", GraphBuilder::kInput, 32, 7, 4);
    builder_.SetBlock(1);
    x = Unit("block_1", x, 32, 3);
    struct Stage {
      int width, residuals;
    };
    std::vector<NodeId> stages;
    for (const auto [width, residuals] : {Stage{64, 1}, {96, 2}, {160, 2}}) {
      const int block = stages.size() + 2;
      builder_.SetBlock(block);
      x = Unit(fmt::format("block_{}_down", block), x, width, 3, 2);
      for (int i = 0; i < residuals; ++i) {
        x = Residual(fmt::format("block_{}{:c}_", block, 'a' + i), x, width, 1,
                     false);
      }
      stages.push_back(x);
    }
    return {stages[0], stages[1], stages[2]};
  }

 private:
  static int WidthOf(int block) { return 32 << block; }

  NodeId Layer(const std::string& conv, const std::string& norm, NodeId input,
               int channels, int kernel, int stride, Activation activation) {
    const NodeId x =
        builder_.Conv(conv, input, channels, kernel, stride, config_.bias);
    if (config_.batch_norm) return builder_.BatchNorm(norm, x, activation);
    if (activation == Activation::kNone) return x;
    return builder_.Add(conv + "_activation", {x}, activation);
  }

  NodeId Unit(const std::string& name, NodeId input, int channels, int kernel,
              int stride = 1) {
    return Layer(name, name + "_bn", input, channels, kernel, stride,
                 config_.activation);
  }

  NodeId Residual(const std::string& prefix, NodeId input, int width,
                  int stride, bool first) {
    const auto layer = [&](const char* name, NodeId from, int channels,
                           int kernel, int step, Activation activation) {
      return Layer(prefix + "conv_" + name, prefix + "bn_" + name, from,
                   channels, kernel, step, activation);
    };
    using enum Activation;
    NodeId x = input;
    if (config_.depth < 50) {
      x = layer("1", x, width, 3, stride, kRelu);
      x = layer("2", x, width, 3, 1, kNone);
    } else {
      x = layer("1", x, width, 1, config_.torchvision ? 1 : stride, kRelu);
      x = layer("2", x, width, 3, config_.torchvision ? stride : 1, kRelu);
      x = layer("3", x, 4 * width, 1, 1, kNone);
    }
    const int channels = builder_.ChannelsOf(x);
    const bool projects = config_.torchvision
                              ? channels != builder_.ChannelsOf(input)
                              : first || config_.all_projections;
    const NodeId shortcut =
        projects ? layer("shortcut", input, channels, 1, stride, kNone) : input;
    return builder_.Add(prefix + "relu", {x, shortcut}, kRelu);
  }

  NodeId Dark19Block(int block, NodeId x) {
    constexpr std::array kUnits = {0, 1, 3, 3, 5, 5};
    for (int i = 1; i <= kUnits[block]; ++i) {
      const std::string name = fmt::format("b{}_conv{}", block, i);
      x = i % 2 == 1 ? Unit(name, x, WidthOf(block), 3)
                     : Unit(name, x, WidthOf(block) / 2, 1);
    }
    return x;
  }

  NodeId Dark53Block(int block, NodeId x, int width) {
    constexpr std::array kResiduals = {0, 1, 2, 8, 8, 4};
    for (int i = 1; i <= kResiduals[block]; ++i) {
      const std::string name = fmt::format("b{}_conv{}", block, i);
      const NodeId narrow = Unit(name + "_1", x, WidthOf(block) / 2, 1);
      x = builder_.Add(fmt::format("b{}_add{}", block, i),
                       {x, Unit(name + "_2", narrow, width, 3)});
    }
    return x;
  }

  NodeId Csp19Block(int block, NodeId input) {
    const std::string prefix = fmt::format("b{}_", block);
    const int half = WidthOf(block) / 2;
    NodeId x = Unit(prefix + "conv1", input, WidthOf(block), 3);
    if (block == 1) return x;
    const NodeId bypass = Unit(prefix + "part1", x, half, 1);
    x = Unit(prefix + "part2", x, half, 1);
    for (int i = 2; i <= (block < 4 ? 3 : 5); ++i) {
      x = Unit(fmt::format("{}conv{}", prefix, i), x, half, i % 2 == 1 ? 3 : 1);
    }
    return CspTransition(block, x, bypass);
  }

  NodeId Csp53Block(int block, NodeId input) {
    const int half = block == 1 ? 64 : WidthOf(block) / 2;
    const std::string prefix = fmt::format("conv{}_", block + 1);
    const NodeId bypass = Unit(prefix + "1", input, half, 1);
    const NodeId x = Unit(prefix + "2", input, half, 1);
    return CspTransition(block, Dark53Block(block, x, half), bypass);
  }

  NodeId CspTransition(int block, NodeId main, NodeId bypass) {
    const std::string prefix = fmt::format("b{}_", block);
    main = Unit(prefix + "partial_trans", main, builder_.ChannelsOf(main), 1);
    return Unit(prefix + "final_trans", builder_.Concat({main, bypass}),
                WidthOf(block), 1);
  }

  GraphBuilder& builder_;
  const BackboneConfig& config_;
};

}  // namespace

Features AddBackbone(GraphBuilder& builder, const BackboneConfig& config) {
  Backbone backbone(builder, config);
  builder.SetBlock(0);
  const Features features =
      config.kind == BackboneKind::kResNet           ? backbone.ResNet()
      : config.kind == BackboneKind::kSlim           ? backbone.Slim()
      : config.kind == BackboneKind::kCspDarkNetTiny ? backbone.Tiny()
                                                     : backbone.DarkNet();
  builder.SetBlock(Node::kNoBlock);
  return features;
}

}  // namespace ds
