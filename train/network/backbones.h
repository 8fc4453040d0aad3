// The backbones, with TAO's layer names and block numbers. An activation is
// part of the node before it, so TAO's `n_lrelu` is the node `n_bn` here.
#pragma once

#include "formats/spec/experiment.h"
#include "train/network/graph.h"

namespace ds {

// The last node of each block: at strides 8 and 16, and of the whole backbone.
// The tiny one gives what its blocks compute just before they pool.
struct Features {
  NodeId small = 0;
  NodeId mid = 0;
  NodeId top = 0;
};

// Appends the backbone to the builder's input. `top` has stride 32, except in a
// ResNet without `pooling`, where it has 16. The depth must be one of TAO's.
Features AddBackbone(GraphBuilder& builder, const BackboneConfig& config);

}  // namespace ds
