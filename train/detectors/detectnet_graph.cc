#include "train/detectors/detectnet_graph.h"

#include "train/network/backbones.h"

namespace ds {

Graph DetectNetGraph(const Experiment& experiment) {
  GraphBuilder builder(experiment.input.channels);
  const NodeId top = AddBackbone(builder, experiment.backbone).top;
  const int classes = experiment.classes.size();
  const auto head = [&](std::string name, int channels) {
    return builder.Conv(std::move(name), top, channels, 1, 1, /*bias=*/true);
  };
  const NodeId coverage = head("output_cov", classes);
  const NodeId boxes = head("output_bbox", 4 * classes);
  return std::move(builder).Finish({coverage, boxes});
}

}  // namespace ds
