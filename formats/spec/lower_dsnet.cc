#include "formats/spec/lower_dsnet.h"

namespace ds {
namespace {

// Size s and m are ResNets as timm has them, so that its weights fit.
BackboneConfig BackboneOfSize(std::string_view size) {
  if (size != "s" && size != "m")
    return {.kind = BackboneKind::kSlim, .all_projections = false};
  return {.depth = size == "s" ? 18 : 50,
          .all_projections = false,
          .pooling = true,
          .torchvision = true};
}

CropAugmentation LowerCrops(const Field& block) {
  return {.hue = block["hue"].Float(),
          .saturation = block["saturation"].Float(),
          .exposure = block["exposure"].Float(),
          .horizontal_flip = block["horizontal_flip"].Float(),
          .vertical_flip = block["vertical_flip"].Float(),
          .zoom = block["zoom"].Float(),
          .mosaic_probability = block["mosaic_prob"].Float(),
          .small_share = block["small_share"].Float(),
          .calm_share = block["calm_share"].Float()};
}

void LowerClasses(const Field& network, Experiment& experiment) {
  experiment.classes = network.Texts("classes");
  if (!experiment.data.class_mapping.empty()) return;
  for (const std::string& name : experiment.classes)
    experiment.data.class_mapping[name] = name;
}

}  // namespace

void LowerDsnet(const Field& root, Experiment& experiment) {
  const Field network = root["dsnet_config"];
  LowerClasses(network, experiment);
  experiment.data.occluded_is_difficult = false;
  experiment.backbone = BackboneOfSize(network["size"].Text());
  // ImageNet's mean and deviation.
  experiment.input.mean = {124, 116, 104};
  experiment.input.scale = 1.f / 58;
  experiment.augmentation = LowerCrops(root["augmentation_config"]);

  const Field nms = root["nms_config"];
  experiment.detector =
      DsnetConfig{.score_threshold = nms["confidence_threshold"].Float(),
                  .nms_iou = nms["clustering_iou_threshold"].Float(),
                  .top_k = nms["top_k"].Int(),
                  .nms_score_bits = nms["infer_nms_score_bits"].Int()};

  const Field block = root["training_config"];
  TrainingConfig& training = experiment.training;
  const double rate = block["learning_rate"].Number();
  training.schedule = {.kind = ScheduleConfig::Kind::kLinear,
                       .min_rate = rate / 100,
                       .max_rate = rate,
                       .soft_start = 0.02,
                       .annealing = 0.2};
  training.optimizer = {.beta2 = 0.99,
                        .epsilon = 1e-8,
                        .muon = true,
                        .backbone_share = block["backbone_rate_share"].Float()};
  experiment.evaluation = {.batch_size = training.batch_size,
                           .first_epoch = training.checkpoint_interval,
                           .period = training.checkpoint_interval,
                           .eleven_points = false};
  experiment.evaluation.classes.resize(experiment.classes.size());
}

}  // namespace ds
