#include "train/detectors/yolo_graph.h"

#include <array>

#include "base/status.h"

namespace ds {

YoloBuilder::YoloBuilder(const Experiment& experiment)
    : experiment_(experiment),
      config_(std::get<YoloConfig>(experiment.detector)),
      builder_(experiment.input.channels) {
  BackboneConfig backbone = experiment.backbone;
  backbone.pooling = backbone.torchvision;
  features_ = AddBackbone(builder_, backbone);
  const bool narrow =
      backbone.kind == BackboneKind::kResNet && backbone.depth < 50;
  width_ = narrow ? 128 : 256;
  if (!backbone.torchvision) MoveTapsWhereTaoHasThem();
}

// Weights that TAO trained fit only these, however odd they are.
void YoloBuilder::MoveTapsWhereTaoHasThem() {
  const auto move_to = [&](std::string_view small, std::string_view mid) {
    features_.small = builder_.Find(small);
    features_.mid = builder_.Find(mid);
  };
  const int depth = experiment_.backbone.depth;
  switch (experiment_.backbone.kind) {
    case BackboneKind::kResNet:
      if (depth < 50) return;
      move_to(depth == 50 ? "block_3f_bn_2" : "block_3w_bn_2", "block_4c_bn_2");
      features_.small = builder_.Upsample(features_.small);
      return;
    case BackboneKind::kDarkNet:
      if (config_.version == 3) return;
      return depth == 19 ? move_to("b3_conv3", "b4_conv5")
                         : move_to("b3_add7", "b4_add7");
    case BackboneKind::kCspDarkNet:
      return move_to("b3_final_trans", "b4_final_trans");
    case BackboneKind::kCspDarkNetTiny:
    case BackboneKind::kSlim:
      return;
  }
}

void YoloBuilder::AddBottleneck() {
  const NodeId x = Unit("yolo_neck_1", features_.top, 512, 1);
  features_.top = Unit("yolo_neck_3", Unit("yolo_neck_2", x, 1024, 3), 512, 1);
}

void YoloBuilder::AddSpatialPyramid() {
  // Windows of 5 in a row give those of 9 and 13, for a quarter of the work.
  const NodeId five = builder_.MaxPool(features_.top, 5, 1);
  const NodeId nine = builder_.MaxPool(five, 5, 1);
  const NodeId thirteen = builder_.MaxPool(nine, 5, 1);
  const NodeId all = builder_.Concat({five, nine, thirteen, features_.top});
  features_.top = Unit("yolo_spp_conv", all, 512, 1);
}

void YoloBuilder::ExpandToStride32() {
  const BackboneConfig& backbone = experiment_.backbone;
  if (backbone.kind != BackboneKind::kResNet || backbone.torchvision) return;
  features_.top = Unit("yolo_expand_conv1", features_.top, 4 * width_, 3, 2);
}

Graph YoloBuilder::FinishV3() && {
  std::vector<NodeId> heads;
  const auto add_scale = [&](const std::string& name, NodeId input, int width) {
    const NodeId x = Stack(name, input, width, config_.conv_pairs);
    heads.push_back(Head(heads.size(), Unit(name + "_6", x, 2 * width, 3)));
    return x;
  };
  NodeId x = add_scale("yolo_conv1", features_.top, 2 * width_);
  x = Join(Unit("yolo_conv2", x, width_, 1), features_.mid);
  x = add_scale("yolo_conv3", x, width_);
  x = Join(Unit("yolo_conv4", x, width_ / 2, 1), features_.small);
  add_scale("yolo_conv5", x, width_ / 2);
  return std::move(builder_).Finish(heads);
}

Graph YoloBuilder::FinishV4() && {
  const int p = width_;
  const int q = width_ / 2;

  // From the top down.
  NodeId x = Unit("yolo_conv1_2", features_.top, 4 * p, 3);
  x = Unit("yolo_conv1_3", x, 2 * p, 1);
  const NodeId at_32 = Unit("yolo_conv2", x, p, 1);
  x = Join(at_32, Unit("yolo_x_branch", features_.mid, p, 1));
  const NodeId at_16 = Stack("yolo_conv3", x, p, 2);
  x = Unit("yolo_conv4", at_16, q, 1);
  x = Join(x, Unit("yolo_x_branch_2", features_.small, q, 1));
  const NodeId at_8 = Stack("yolo_conv5", x, q, 2);
  const NodeId small = Head(2, Unit("yolo_conv5_6", at_8, 2 * q, 3));

  // And up again.
  x = builder_.Concat({at_16, Unit("yolo_sm_branch_conv", at_8, p, 3, 2)});
  x = Unit("yolo_conv3_5_1", x, p, 1);
  x = Unit("yolo_conv3_4_2", x, 2 * p, 3);
  x = Unit("yolo_conv3_5_1_1", x, p, 1);
  x = Unit("yolo_conv3_6", x, 2 * p, 3);
  x = Unit("md_leaky_conv512", x, 256, 1);
  const NodeId mid = Head(1, Unit("md_leaky_conv1024", x, 512, 3));
  x = builder_.Concat({at_32, Unit("md_leaky_conv512_down", x, 512, 3, 2)});
  x = Unit("yolo_conv1_3_1", x, 2 * p, 1);
  x = Unit("yolo_conv1_4", x, 4 * p, 3);
  x = Unit("yolo_conv1_5", x, 2 * p, 1);
  x = Unit("yolo_conv1_6", x, 4 * p, 3);
  x = Unit("bg_leaky_conv512", x, 512, 1);
  const NodeId big = Head(0, Unit("bg_leaky_conv1024", x, 1024, 3));
  return std::move(builder_).Finish({big, mid, small});
}

Graph YoloBuilder::FinishTiny() && {
  NodeId x = Unit("yolo_conv1_1", features_.top, 256, 1);
  std::vector heads = {Head(0, Unit("yolo_conv1_6", x, 512, 3))};
  x = Join(Unit("yolo_conv2", x, 128, 1), features_.mid);
  x = Unit("yolo_conv3_6", x, 256, 3);
  heads.push_back(Head(1, x));
  if (config_.heads.size() == 3) {
    x = Join(Unit("yolo_conv4", x, 64, 1), features_.small);
    heads.push_back(Head(2, Unit("yolo_conv5_6", x, 128, 3)));
  }
  return std::move(builder_).Finish(heads);
}

NodeId YoloBuilder::Unit(const std::string& name, NodeId input, int channels,
                         int kernel, int stride) {
  return builder_.Unit(name, input, channels, kernel, stride,
                       config_.neck_activation);
}

NodeId YoloBuilder::Stack(const std::string& name, NodeId input, int width,
                          int pairs) {
  NodeId x = Unit(name + "_1", input, width, 1);
  for (int pair = 1; pair <= pairs; ++pair) {
    x = Unit(fmt::format("{}_{}", name, 2 * pair), x, 2 * width, 3);
    x = Unit(fmt::format("{}_{}", name, 2 * pair + 1), x, width, 1);
  }
  return x;
}

NodeId YoloBuilder::Join(NodeId coarse, NodeId fine) {
  return builder_.Concat({builder_.Upsample(coarse), fine});
}

NodeId YoloBuilder::Head(int index, NodeId input) {
  constexpr std::array kNames = {"conv_big_object", "conv_mid_object",
                                 "conv_sm_object"};
  const int channels =
      config_.heads.at(index).anchors.size() * (5 + experiment_.classes.size());
  return builder_.Conv(kNames[index], input, channels, 1, 1, /*bias=*/true);
}

Graph YoloGraph(const Experiment& experiment) {
  YoloBuilder builder(experiment);
  if (experiment.backbone.kind == BackboneKind::kCspDarkNetTiny) {
    return std::move(builder).FinishTiny();
  }
  if (std::get<YoloConfig>(experiment.detector).version == 3) {
    builder.ExpandToStride32();
    return std::move(builder).FinishV3();
  }
  builder.AddBottleneck();
  builder.AddSpatialPyramid();
  builder.ExpandToStride32();
  return std::move(builder).FinishV4();
}

}  // namespace ds
