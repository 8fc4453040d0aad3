// A model of a few layers for each detector. The files in network/stored/ hold
// these, so they must not change.
#pragma once

#include <utility>

#include "train/network/model.h"

namespace ds {

inline Model WithRandomWeights(Model model) {
  model.weights = RandomWeights(model.graph, 1);
  return model;
}

inline Model SmallYolo() {
  GraphBuilder net(3);
  const NodeId unit = net.Unit("unit", net.kInput, 2, 3, 2, Activation::kMish);
  const NodeId head = net.Conv("head", net.MaxPool(unit, 2, 2), 7, 1, 1, true);
  return WithRandomWeights(
      {{"car", "Fußgänger"},
       {.size = {64, 32}, .bgr = true, .mean = {1, 2, 3}, .fit = FitMode::kPad},
       YoloConfig{.heads = {{.anchors = {{10, 20.5}}, .grid_extend = 0.25}},
                  .class_weights = {1, 2}},
       std::move(net).Finish({head})});
}

inline Model SmallDetectNet() {
  GraphBuilder net(1);
  const NodeId conv = net.Conv("conv", net.kInput, 2, 3, 4, true);
  const NodeId top = net.Add("relu", {conv}, Activation::kRelu);
  const NodeId coverage = net.Conv("output_cov", top, 1, 1, 1, true);
  const NodeId boxes = net.Conv("output_bbox", top, 4, 1, 1, true);
  const DetectNetClass car = {.initial_weights = {1, 10},
                              .clustering = Clustering::kHybrid,
                              .dbscan_eps = 0.25};
  return WithRandomWeights(
      {{"car"},
       {.size = {32, 16}, .channels = 1, .bit_depth = 16, .scale = 0.5},
       DetectNetConfig{.classes = {car}, .box_scale = 20},
       std::move(net).Finish({coverage, boxes})});
}

// It has every kind of layer.
inline Model SmallDsnet() {
  GraphBuilder net(3);
  net.SetBlock(0);
  const NodeId stem = net.Unit("stem", net.kInput, 4, 3, 2, Activation::kRelu);
  const NodeId tap = net.MaxPool(net.MaxPool(stem, 3, 2), 2, 2);
  net.SetBlock(Node::kNoBlock);
  const NodeId mid = net.Unit("mid", tap, 4, 1, 2, Activation::kLeakyRelu);
  const NodeId top = net.MaxPool(mid, 2, 2);
  const NodeId enlarged = net.Upsample(mid);
  const NodeId sum = net.Add("sum", {tap, enlarged}, Activation::kRelu);
  const NodeId fine = net.Concat({sum, net.Slice(tap, 2, 2)});
  const std::vector<NodeId> heads = {net.Conv("fine_head", fine, 6, 1, 1, true),
                                     net.Conv("mid_head", mid, 6, 1, 1, true),
                                     net.Conv("top_head", top, 6, 1, 1, true)};
  return WithRandomWeights(
      {{"car", "van"},
       {.size = {64, 32}, .mean = {124, 116, 104}, .scale = 0.25},
       DsnetConfig{.score_threshold = 0.125, .nms_iou = 0.75, .top_k = 7},
       std::move(net).Finish(heads)});
}

}  // namespace ds
