// The networks of YOLOv3, YOLOv4 and YOLOv4-tiny, as TAO 5 builds them.
#pragma once

#include <vector>

#include "formats/spec/experiment.h"
#include "train/network/backbones.h"
#include "train/network/graph.h"

namespace ds {

// The outputs have strides 32, 16 and perhaps 8. Each is a convolution with a
// bias, whose channel anchor * (5 + classes) + k holds, by k: ty, tx, th, tw,
// objectness and the classes. The experiment's detector must be a YoloConfig.
Graph YoloGraph(const Experiment& experiment);

// The parts that those networks are made of.
class YoloBuilder {
 public:
  // Starts with the backbone. `experiment` must outlive the builder.
  explicit YoloBuilder(const Experiment& experiment);

  // Each of these three extends the top of the backbone.
  void AddBottleneck();
  void AddSpatialPyramid();
  void ExpandToStride32();

  // Each of these three adds a neck and its heads.
  Graph FinishV3() &&;
  Graph FinishV4() &&;
  Graph FinishTiny() &&;

 private:
  void MoveTapsWhereTaoHasThem();
  NodeId Unit(const std::string& name, NodeId input, int channels, int kernel,
              int stride = 1);
  NodeId Stack(const std::string& name, NodeId input, int width, int pairs);
  NodeId Join(NodeId coarse, NodeId fine);
  NodeId Head(int index, NodeId input);

  const Experiment& experiment_;
  const YoloConfig& config_;
  GraphBuilder builder_;
  Features features_;
  int width_ = 0;  // Of the neck at stride 16.
};

}  // namespace ds
