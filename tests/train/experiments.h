// Small experiments for tests that need a network but no spec.
#pragma once

#include <string>

#include "formats/spec/experiment.h"

namespace ds {

inline Experiment BaseExperiment(int classes) {
  Experiment experiment;
  for (int i = 0; i < classes; ++i) {
    experiment.classes.push_back("class" + std::to_string(i));
  }
  experiment.input.size = {96, 64};
  return experiment;
}

inline Experiment YoloExperiment(int version, BackboneKind kind, int depth,
                                 int classes = 3, int heads = 3) {
  Experiment experiment = BaseExperiment(classes);
  experiment.input.bgr = true;
  experiment.input.mean = {103.939, 116.779, 123.68};
  experiment.backbone = {.kind = kind, .depth = depth};
  if (kind != BackboneKind::kResNet) {
    experiment.backbone.activation = Activation::kLeakyRelu;
  }
  YoloConfig config = {.version = version};
  for (int i = 0; i < heads; ++i) {
    const float side = 32 >> i;
    config.heads.push_back(
        {.anchors = {{side, side}, {2 * side, side}, {side, 2 * side}}});
  }
  config.class_weights.assign(classes, 1);
  experiment.detector = config;
  return experiment;
}

inline Experiment TinyExperiment(int classes = 3, int heads = 2) {
  return YoloExperiment(4, BackboneKind::kCspDarkNetTiny, 0, classes, heads);
}

inline Experiment DsnetExperiment(int classes = 3) {
  Experiment experiment = BaseExperiment(classes);
  experiment.input.mean = {124, 116, 104};
  experiment.input.scale = 1.f / 58;
  experiment.backbone = {.kind = BackboneKind::kSlim, .all_projections = false};
  experiment.detector = DsnetConfig();
  experiment.training.optimizer.muon = true;
  return experiment;
}

inline Experiment DetectNetExperiment(int depth, int classes = 3,
                                      bool all_projections = true) {
  Experiment experiment = BaseExperiment(classes);
  experiment.input.scale = 1.f / 255;
  experiment.backbone = {
      .depth = depth, .bias = true, .all_projections = all_projections};
  experiment.augmentation = AffineAugmentation();
  experiment.detector =
      DetectNetConfig{.classes = std::vector<DetectNetClass>(classes)};
  return experiment;
}

}  // namespace ds
