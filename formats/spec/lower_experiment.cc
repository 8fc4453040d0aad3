#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "formats/spec/anchor_text.h"
#include "formats/spec/lower.h"
#include "formats/spec/lower_dsnet.h"

namespace ds {
namespace {

// Of the ImageNet images, in the order of the network's channels.
constexpr std::array<float, 3> kBgrMean = {103.939, 116.779, 123.68};
constexpr float kGreyMean = 117.3786;

Field NetworkBlock(const Field& root) {
  if (root.Knows("yolov4_config") && root["yolov4_config"].present()) {
    return root["yolov4_config"];
  }
  return root.FirstOf(
      {"yolov3_config", "yolo_config", "model_config", "dsnet_config"});
}

Field WeightsField(const Field& root) {
  if (root.Knows("model_config")) {
    return root["model_config.pretrained_model_file"];
  }
  const Field training = root["training_config"];
  for (const char* name : {"pruned_model_path", "resume_model_path"}) {
    if (training[name].present()) return training[name];
  }
  return training["pretrain_model_path"];
}

DataSource LowerSource(const Field& source) {
  DataSource lowered = {.records = source["tfrecords_path"].Text(),
                        .image_folder = source["image_directory_path"].Text()};
  if (source.Knows("label_directory_path")) {
    lowered.label_folder = source["label_directory_path"].Text();
    lowered.dataset = source["dataset_path"].Text();
    lowered.format = source["format"].Text();
    lowered.labels = source["labels_path"].Text();
    lowered.names = source["names_path"].Text();
    lowered.voc_origin = source["voc_origin"].Text();
  } else {
    lowered.weight = source["source_weight"].Float();
  }
  return lowered;
}

DataConfig LowerData(const Landmarks& at) {
  DataConfig data;
  for (const Field& source : at.training_sources) {
    data.training.push_back(LowerSource(source));
  }
  for (const Field& source : at.validation_sources) {
    data.validation.push_back(LowerSource(source));
  }
  if (data.validation.empty() && at.data["validation_fold"].present()) {
    data.validation_fold = at.data["validation_fold"].Int();
  }
  data.image_extension = WithoutDot(at.data["image_extension"].Text());
  for (const Field& entry : at.data.All("target_class_mapping")) {
    data.class_mapping[entry["key"].Text()] = entry["value"].Text();
  }
  if (at.data.Knows("sampling_mode")) {
    data.sample_sources_evenly = at.data["sampling_mode"].Text() == "UNIFORM";
  } else {
    data.occluded_is_difficult = true;
    data.train_on_difficult = at.data["include_difficult_in_training"].Bool();
  }
  return data;
}

ScheduleConfig LowerSchedule(const Field& learning_rate) {
  using Kind = ScheduleConfig::Kind;
  const std::optional<Field> chosen = learning_rate.Chosen();
  if (!chosen) return {};
  const Field& block = *chosen;
  ScheduleConfig schedule = {.min_rate = block["min_learning_rate"].Number(),
                             .max_rate = block["max_learning_rate"].Number()};
  if (block.Knows("patience_steps")) {
    schedule.kind = Kind::kAnnealOnPlateau;
    schedule.soft_start_epochs = block["soft_start_epochs"].Int();
    schedule.annealing_epochs = block["annealing_epochs"].Int();
    schedule.patience_epochs = block["patience_steps"].Int();
    return schedule;
  }
  schedule.soft_start = block["soft_start"].Number();
  schedule.kind = block.Knows("annealing") ? Kind::kAnnealing : Kind::kCosine;
  if (block.Knows("annealing"))
    schedule.annealing = block["annealing"].Number();
  return schedule;
}

OptimizerConfig LowerOptimizer(const Field& training) {
  using Kind = OptimizerConfig::Kind;
  const Field chosen =
      training["optimizer"].Chosen().value_or(training["optimizer.adam"]);
  OptimizerConfig optimizer;
  if (chosen.name() == "adam") {
    optimizer = {.beta1 = chosen["beta1"].Float(),
                 .beta2 = chosen["beta2"].Float(),
                 .epsilon = chosen["epsilon"].Float(),
                 .amsgrad = chosen["amsgrad"].Bool()};
  } else if (chosen.name() == "sgd") {
    optimizer = {.kind = Kind::kSgd,
                 .beta1 = chosen["momentum"].Float(),
                 .nesterov = chosen["nesterov"].Bool()};
  } else {
    optimizer = {.kind = Kind::kRmsProp,
                 .beta1 = chosen["momentum"].Float(),
                 .beta2 = chosen["rho"].Float(),
                 .epsilon = chosen["epsilon"].Float(),
                 .centered = chosen["centered"].Bool()};
  }
  const Field regularizer = training["regularizer"];
  const float weight = regularizer["weight"].Float();
  optimizer.l1 = regularizer["type"].Text() == "L1" ? weight : 0;
  optimizer.l2 = regularizer["type"].Text() == "L2" ? weight : 0;
  return optimizer;
}

StartConfig LowerStart(const Landmarks& at) {
  using Kind = StartConfig::Kind;
  if (!at.weights.IsSet()) return {};
  const bool whole =
      at.weights.name() == "pruned_model_path" ||
      (at.network.Knows("load_graph") && at.network["load_graph"].Bool());
  if (whole) return {Kind::kWholeModel, at.weights.Text()};
  const bool resumes = at.weights.name() == "resume_model_path";
  return {resumes ? Kind::kResume : Kind::kWeights, at.weights.Text()};
}

BackboneConfig LowerBackbone(const Landmarks& at) {
  BackboneConfig backbone;
  backbone.kind =
      BackboneNamed(at.network["arch"].Text()).value_or(BackboneKind::kResNet);
  if (backbone.kind != BackboneKind::kCspDarkNetTiny) {
    backbone.depth = at.depth.Int();
  }
  if (backbone.kind != BackboneKind::kResNet) {
    backbone.activation = Activation::kLeakyRelu;
  }
  return backbone;
}

void LowerFreezing(const Field& network, BackboneConfig& backbone) {
  for (const Field& block : network.All("freeze_blocks")) {
    backbone.frozen_blocks.push_back(block.Int());
  }
  backbone.frozen_batch_norm = network["freeze_bn"].Bool();
}

// Sets the input's channels and fit as well.
void LowerAffine(const Field& block, Experiment& experiment) {
  const Field fit = block["preprocessing"];
  const Field spatial = block["spatial_augmentation"];
  const Field color = block["color_augmentation"];
  const AffineAugmentation augmentation = {
      .auto_resize = fit["enable_auto_resize"].Bool(),
      .scale_width = fit["scale_width"].Float(),
      .scale_height = fit["scale_height"].Float(),
      .crop_left = fit["crop_left"].Int(),
      .crop_top = fit["crop_top"].Int(),
      .min_box = {fit["min_bbox_width"].Float(),
                  fit["min_bbox_height"].Float()},
      .horizontal_flip = spatial["hflip_probability"].Float(),
      .vertical_flip = spatial["vflip_probability"].Float(),
      .zoom_min = spatial["zoom_min"].Float(),
      .zoom_max = spatial["zoom_max"].Float(),
      .translate_x = spatial["translate_max_x"].Float(),
      .translate_y = spatial["translate_max_y"].Float(),
      .rotate_radians = spatial["rotate_rad_max"].Float(),
      .rotate_probability = spatial["rotate_probability"].Float(),
      .brightness_deviation = color["color_shift_stddev"].Float(),
      .hue_degrees = color["hue_rotation_max"].Float(),
      .saturation_shift = color["saturation_shift_max"].Float(),
      .contrast_scale = color["contrast_scale_max"].Float(),
      .contrast_center = color["contrast_center"].Float()};
  experiment.augmentation = augmentation;
  experiment.input.channels = fit["output_image_channel"].Int();
  experiment.input.fit =
      augmentation.auto_resize ? FitMode::kStretch : FitMode::kPad;
}

void SetUsualMean(InputConfig& input) {
  const float grey = input.bit_depth == 16 ? kGreyMean * 256 : kGreyMean;
  input.bgr = true;
  input.mean = input.channels == 1 ? std::array{grey, grey, grey} : kBgrMean;
}

// Sets the input's channels, depth and mean as well.
void LowerJitter(const Field& block, Experiment& experiment) {
  experiment.augmentation = JitterAugmentation{
      .hue = block["hue"].Float(),
      .saturation = block["saturation"].Float(),
      .exposure = block["exposure"].Float(),
      .horizontal_flip = block["horizontal_flip"].Float(),
      .vertical_flip = block["vertical_flip"].Float(),
      .jitter = block["jitter"].Float(),
      .mosaic_probability = block["mosaic_prob"].Float(),
      .mosaic_min_ratio = block["mosaic_min_ratio"].Float(),
      .reshape_period = block["randomize_input_shape_period"].Int()};
  InputConfig& input = experiment.input;
  input.channels = block["output_channel"].Int();
  input.bit_depth = block["output_depth"].Int();
  SetUsualMean(input);
  if (!block["image_mean"].present()) return;
  const std::string_view keys = input.channels == 1 ? "lll" : "bgr";
  for (size_t i = 0; i < keys.size(); ++i) {
    input.mean[i] = block.At("image_mean", keys.substr(i, 1)).Float();
  }
}

// YOLO's classes are the mapping's values, in lower case and sorted.
void LowerYoloClasses(Experiment& experiment) {
  std::set<std::string> classes;
  for (auto& [key, value] : experiment.data.class_mapping) {
    value = LowerCase(value);
    classes.insert(value);
  }
  experiment.classes.assign(classes.begin(), classes.end());
}

void LowerYoloV4(const Field& network, BackboneConfig& backbone,
                 YoloConfig& yolo) {
  yolo.matching_iou = network["box_matching_iou"].Float();
  yolo.mean_losses = !network["matching_neutral_box_iou"].present();
  yolo.label_smoothing = network["label_smoothing"].Float();
  yolo.focal_alpha = network["focal_loss_alpha"].Float();
  yolo.focal_gamma = network["focal_loss_gamma"].Float();
  yolo.heads[0].grid_extend = network["big_grid_xy_extend"].Float();
  yolo.heads[1].grid_extend = network["mid_grid_xy_extend"].Float();
  yolo.heads[2].grid_extend = network["small_grid_xy_extend"].Float();
  if (network["arch"].Text() == "cspdarknet_tiny") yolo.heads.pop_back();
  if (network["arch"].Text().starts_with("csp")) {
    const std::string& activation = network["activation"].Text();
    if (activation == "mish") backbone.activation = Activation::kMish;
    if (activation == "relu") backbone.activation = Activation::kRelu;
  }
}

void LowerClassWeights(const Field& root,
                       const std::vector<std::string>& classes,
                       YoloConfig& yolo) {
  yolo.class_weights.assign(classes.size(), 1);
  if (!root.Knows("class_weighting_config")) return;
  const Field block = root["class_weighting_config"];
  yolo.auto_class_weights = block["enable_auto"].Bool();
  for (const Field& entry : block.All("class_weighting")) {
    const std::string name = LowerCase(entry["key"].Text());
    const auto found = std::ranges::lower_bound(classes, name);
    if (found == classes.end() || *found != name) continue;
    yolo.class_weights[found - classes.begin()] = entry["value"].Float();
  }
}

YoloConfig LowerYoloNetwork(const Field& root, const Field& network,
                            Experiment& experiment) {
  const Field nms = root["nms_config"];
  YoloConfig yolo = {
      .neutral_iou = network["matching_neutral_box_iou"].Float(),
      .box_weight = network["loss_loc_weight"].Float(),
      .background_weight = network["loss_neg_obj_weights"].Float(),
      .class_weight = network["loss_class_weights"].Float(),
      .score_threshold = nms["confidence_threshold"].Float(),
      .nms_iou = nms["clustering_iou_threshold"].Float(),
      .top_k = nms["top_k"].Int(),
      .nms_score_bits = nms["infer_nms_score_bits"].Int()};
  for (std::string_view name : kAnchorFields) {
    yolo.heads.push_back({ParseAnchors(network[name].Text())});
  }
  if (network.name() == "yolov4_config") {
    LowerYoloV4(network, experiment.backbone, yolo);
  } else {
    yolo.version = 3;
    yolo.conv_pairs = network["arch_conv_blocks"].Int();
    yolo.mean_losses = true;
  }
  if (network["force_relu"].Bool()) {
    experiment.backbone.activation = yolo.neck_activation = Activation::kRelu;
  }
  LowerClassWeights(root, experiment.classes, yolo);
  return yolo;
}

void LowerYolo(const Field& root, const Field& network,
               Experiment& experiment) {
  LowerYoloClasses(experiment);
  experiment.detector = LowerYoloNetwork(root, network, experiment);

  const Field training = root["training_config"];
  experiment.training.schedule.scales_with_devices = true;
  experiment.training.optimizer.average_weights = training["model_ema"].Bool();
  if (const Field stop = training["early_stopping"]; stop.present()) {
    experiment.training.early_stopping = {stop["min_delta"].Float(),
                                          stop["patience"].Int()};
  }

  const Field evaluation = root["eval_config"];
  const Field own_period = evaluation["validation_period_during_training"];
  const int period = own_period.IsSet()
                         ? own_period.Int()
                         : experiment.training.checkpoint_interval;
  experiment.evaluation = {
      .batch_size = evaluation["batch_size"].Int(),
      .first_epoch = period,
      .period = period,
      .eleven_points = evaluation["average_precision_mode"].Text() == "SAMPLE",
      .plot_curves = evaluation["visualize_pr_curve"].Bool()};
  experiment.evaluation.classes.assign(
      experiment.classes.size(),
      {evaluation["matching_iou_threshold"].Float()});
}

DetectNetClass LowerDetectNetClass(const Field& cost, const Field& raster,
                                   const Field& postprocessing) {
  DetectNetClass lowered = LowerClustering(postprocessing["clustering_config"]);
  lowered.center_x = raster["cov_center_x"].Float();
  lowered.center_y = raster["cov_center_y"].Float();
  lowered.radius_x = raster["cov_radius_x"].Float();
  lowered.radius_y = raster["cov_radius_y"].Float();
  lowered.min_radius = raster["bbox_min_radius"].Float();
  lowered.weight = cost["class_weight"].Float();
  lowered.foreground_weight = cost["coverage_foreground_weight"].Float();
  for (const Field& objective : cost.All("objectives")) {
    const int i = objective["name"].Text() == "cov" ? 0 : 1;
    lowered.initial_weights[i] = objective["initial_weight"].Float();
    lowered.weight_targets[i] = objective["weight_target"].Float();
  }
  return lowered;
}

ClassEvaluation LowerClassEvaluation(const Field& overlap,
                                     const Field& limits) {
  return {overlap.Float(),
          {limits["minimum_width"].Float(), limits["minimum_height"].Float()},
          {limits["maximum_width"].Float(), limits["maximum_height"].Float()}};
}

void LowerDetectNet(const Field& root, Experiment& experiment) {
  const Field model = root["model_config"];
  const Field cost = root["cost_function_config"];
  const Field evaluation = root["evaluation_config"];
  experiment.input.scale = 1.f / 255;
  experiment.backbone.batch_norm = model["use_batch_norm"].Bool();
  experiment.backbone.bias = experiment.backbone.kind == BackboneKind::kResNet;
  experiment.backbone.all_projections = model["all_projections"].Bool();
  experiment.backbone.pooling = model["use_pooling"].Bool();
  experiment.training.optimizer.regularize_biases = true;
  experiment.evaluation = {
      .batch_size = experiment.training.batch_size,
      .first_epoch = evaluation["first_validation_epoch"].Int(),
      .period = evaluation["validation_period_during_training"].Int(),
      .eleven_points = evaluation["average_precision_mode"].Text() == "SAMPLE"};
  DetectNetConfig detector = {
      .box_scale = model["objective_set.bbox.scale"].Float(),
      .box_offset = model["objective_set.bbox.offset"].Float(),
      .deadzone_radius = root["bbox_rasterizer_config.deadzone_radius"].Float(),
      .auto_weighting = cost["enable_autoweighting"].Bool(),
      .min_objective_weight = cost["min_objective_weight"].Float(),
      .max_objective_weight = cost["max_objective_weight"].Float()};
  const FieldMap rasters(root["bbox_rasterizer_config"], "target_class_config");
  const FieldMap clusterings(root["postprocessing_config"],
                             "target_class_config");
  const FieldMap overlaps(evaluation, "minimum_detection_ground_truth_overlap");
  const FieldMap limits(evaluation, "evaluation_box_config");
  for (const Field& entry : cost.All("target_classes")) {
    const std::string& name = entry["name"].Text();
    experiment.classes.push_back(name);
    detector.classes.push_back(
        LowerDetectNetClass(entry, rasters[name], clusterings[name]));
    experiment.evaluation.classes.push_back(
        LowerClassEvaluation(overlaps[name], limits[name]));
  }
  experiment.detector = std::move(detector);
}

void LowerTaoDialect(const Spec& spec, const Landmarks& at,
                     Experiment& experiment) {
  const Field root = spec.root();
  const Field training = root["training_config"];
  experiment.backbone = LowerBackbone(at);
  experiment.training.schedule = LowerSchedule(training["learning_rate"]);
  experiment.training.optimizer = LowerOptimizer(training);
  if (spec.kind == SpecKind::kYolo) {
    LowerJitter(root["augmentation_config"], experiment);
  } else {
    LowerAffine(root["augmentation_config"], experiment);
  }
  if (spec.kind == SpecKind::kTlt2Yolo) SetUsualMean(experiment.input);
  if (spec.kind == SpecKind::kDetectNet) {
    LowerDetectNet(root, experiment);
  } else {
    LowerYolo(root, at.network, experiment);
  }
}

}  // namespace

Landmarks::Landmarks(const Spec& spec)
    : network(NetworkBlock(spec.root())),
      depth(network.FirstOf({"nlayers", "num_layers", "size"})),
      data(spec.root()["dataset_config"]),
      training_sources(data.All("data_sources")),
      validation_sources(data.All(
          data.FirstOf({"validation_data_sources", "validation_data_source"})
              .name())),
      width(spec.root()["augmentation_config"].FirstOf(
          {"output_width", "preprocessing.output_image_width"})),
      height(spec.root()["augmentation_config"].FirstOf(
          {"output_height", "preprocessing.output_image_height"})),
      flip(spec.root()["augmentation_config"].FirstOf(
          {"horizontal_flip", "spatial_augmentation.hflip_probability"})),
      weights(WeightsField(spec.root())) {}

const AffineAugmentation* WindowOf(const Experiment& experiment) {
  const auto* affine =
      std::get_if<AffineAugmentation>(&experiment.augmentation);
  if (!affine || affine->auto_resize) return nullptr;
  const bool is_window = affine->crop_left != 0 || affine->crop_top != 0 ||
                         affine->scale_width != 1 || affine->scale_height != 1;
  return is_window ? affine : nullptr;
}

Experiment LowerExperiment(const Spec& spec) {
  const Field root = spec.root();
  const Field training = root["training_config"];
  const Landmarks at(spec);
  Experiment experiment = {
      .seed = static_cast<uint64_t>(
          std::clamp<double>(root["random_seed"].Number(), 0, UINT32_MAX)),
      .data = LowerData(at),
      .input = {.size = {at.width.Int(), at.height.Int()}},

      .training = {.batch_size = training["batch_size_per_gpu"].Int(),
                   .epochs = training["num_epochs"].Int(),
                   .checkpoint_interval = training["checkpoint_interval"].Int(),
                   .start = LowerStart(at)}};
  if (spec.kind == SpecKind::kDsnet) {
    LowerDsnet(root, experiment);
  } else {
    LowerTaoDialect(spec, at, experiment);
  }
  LowerFreezing(at.network, experiment.backbone);
  return experiment;
}

std::optional<BackboneKind> BackboneNamed(std::string_view arch) {
  if (arch == "resnet") return BackboneKind::kResNet;
  if (arch == "darknet") return BackboneKind::kDarkNet;
  if (arch == "cspdarknet") return BackboneKind::kCspDarkNet;
  if (arch == "cspdarknet_tiny" || arch == "cspdarknet_tiny_3l") {
    return BackboneKind::kCspDarkNetTiny;
  }
  return std::nullopt;
}

}  // namespace ds
