// What a training spec asks for, whichever dialect it was written in. Defaults
// are filled in and class names are settled; paths are as written.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/dataset/fit.h"
#include "formats/dataset/geometry.h"

namespace ds {

struct DataSource {
  std::string records;       // A glob, or empty for KITTI folders.
  std::string label_folder;  // For KITTI folders.
  std::string image_folder;
  // In place of records or KITTI folders: any source that dsprep reads, and
  // what overrides discovery in it besides `image_folder`.
  std::string dataset;
  std::string format;
  std::string labels;
  std::string names;
  std::string voc_origin;
  float weight = 1;  // Multiplies the loss of its images.

  bool operator==(const DataSource&) const = default;
};

struct DataConfig {
  std::vector<DataSource> training;
  std::vector<DataSource> validation;
  std::optional<int> validation_fold;
  std::string image_extension;                       // Without a dot.
  std::map<std::string, std::string> class_mapping;  // Data's name to ours.
  bool train_on_difficult = true;
  bool occluded_is_difficult = false;  // By KITTI's occlusion.
  bool sample_sources_evenly = false;

  bool operator==(const DataConfig&) const = default;
};

// How an image becomes the network's input: fitted to `size`, and then each
// channel's value v, from 0 to 2^bit_depth - 1, becomes (v - mean) * scale.
struct InputConfig {
  Size size;
  int channels = 3;
  int bit_depth = 8;
  bool bgr = false;
  std::array<float, 3> mean = {};  // In the network's channel order.
  float scale = 1;
  FitMode fit = FitMode::kLetterbox;

  bool operator==(const InputConfig&) const = default;
};

// Darknet's augmentation, as the YOLO specs describe it.
struct JitterAugmentation {
  float hue = 0;
  float saturation = 1;
  float exposure = 1;
  float horizontal_flip = 0;
  float vertical_flip = 0;
  float jitter = 0;
  float mosaic_probability = 0;
  float mosaic_min_ratio = 0.2;
  int reshape_period = 0;  // Steps between changes of the input size, or 0.

  bool operator==(const JitterAugmentation&) const = default;
};

// DetectNet_v2's augmentation.
struct AffineAugmentation {
  // Without auto-resize an image is scaled by these factors, not fitted, and
  // the input is a window of it at (crop_left, crop_top).
  bool auto_resize = false;
  float scale_width = 1;
  float scale_height = 1;
  int crop_left = 0;
  int crop_top = 0;
  Shape min_box;  // In input pixels; smaller boxes are not trained on.
  float horizontal_flip = 0;
  float vertical_flip = 0;
  float zoom_min = 1;
  float zoom_max = 1;
  float translate_x = 0;
  float translate_y = 0;
  float rotate_radians = 0;
  float rotate_probability = 0;
  float brightness_deviation = 0;
  float hue_degrees = 0;
  float saturation_shift = 0;
  float contrast_scale = 0;
  float contrast_center = 0.5;

  bool operator==(const AffineAugmentation&) const = default;
};

// dsnet's augmentation. An image is shown at about the scale that fits it to
// the input, and in a mosaic each tile is a crop at that scale.
struct CropAugmentation {
  float hue = 0;
  float saturation = 1;
  float exposure = 1;
  float horizontal_flip = 0;
  float vertical_flip = 0;
  float zoom = 1;  // The most that the scale is multiplied or divided by.
  float mosaic_probability = 0;
  float small_share = 0;  // Of the run: its start, on a smaller input.
  float calm_share = 0;   // Its end, without mosaics and with less zoom.

  bool operator==(const CropAugmentation&) const = default;
};

enum class Activation { kNone, kRelu, kLeakyRelu, kMish };

enum class BackboneKind {
  kResNet,
  kDarkNet,
  kCspDarkNet,
  kCspDarkNetTiny,
  kSlim
};

struct BackboneConfig {
  BackboneKind kind = BackboneKind::kResNet;
  int depth = 18;
  Activation activation = Activation::kRelu;
  bool batch_norm = true;
  bool bias = false;
  bool all_projections = true;
  bool pooling = false;
  // A ResNet with torchvision's strides and shortcuts, for weights that were
  // trained with them. No spec of TAO's sets it.
  bool torchvision = false;
  std::vector<int> frozen_blocks;
  bool frozen_batch_norm = false;

  bool operator==(const BackboneConfig&) const = default;
};

struct YoloHead {
  std::vector<Shape> anchors;  // In pixels of InputConfig::size.
  float grid_extend = 0;

  bool operator==(const YoloHead&) const = default;
};

struct YoloConfig {
  int version = 4;              // 3 or 4.
  std::vector<YoloHead> heads;  // For strides 32, 16 and perhaps 8.
  Activation neck_activation = Activation::kLeakyRelu;
  int conv_pairs = 2;      // Version 3's arch_conv_blocks.
  float matching_iou = 1;  // Anchors that fit better are positive too.
  float neutral_iou = 0.5;
  float box_weight = 1;
  float background_weight = 1;
  float class_weight = 1;
  bool mean_losses = false;  // Means over the batch, not sums per image.
  float label_smoothing = 0;
  float focal_alpha = 0;
  float focal_gamma = 0;
  std::vector<float> class_weights;  // One for each class.
  bool auto_class_weights = false;
  float score_threshold = 0.001;
  float nms_iou = 0.5;
  int top_k = 200;
  int nms_score_bits = 0;

  bool operator==(const YoloConfig&) const = default;
};

enum class Clustering { kDbscan, kNms, kHybrid };

struct DetectNetClass {
  float center_x = 0.5;
  float center_y = 0.5;
  float radius_x = 1;
  float radius_y = 1;
  float min_radius = 1;
  float weight = 1;
  float foreground_weight = 0.05;
  std::array<float, 2> initial_weights = {1, 1};  // Coverage, then box.
  std::array<float, 2> weight_targets = {1, 1};
  Clustering clustering = Clustering::kDbscan;
  float coverage_threshold = 0.005;
  float min_box_height = 0;
  float dbscan_eps = 0.15;
  float dbscan_min_samples = 1;
  float dbscan_threshold = 0;
  float nms_iou = 0.3;
  float nms_threshold = 0.1;
  bool mean_coverage = false;  // A cluster's score is its mean, not its sum.

  bool operator==(const DetectNetClass&) const = default;
};

struct DetectNetConfig {
  std::vector<DetectNetClass> classes;  // One for each class.
  float box_scale = 35;
  float box_offset = 0.5;
  float deadzone_radius = 0;
  bool auto_weighting = false;
  float min_objective_weight = 0;
  float max_objective_weight = 1;

  bool operator==(const DetectNetConfig&) const = default;
};

struct DsnetConfig {
  float score_threshold = 0.001;
  float nms_iou = 0.65;
  int top_k = 100;
  int nms_score_bits = 0;

  bool operator==(const DsnetConfig&) const = default;
};

struct ScheduleConfig {
  enum class Kind { kAnnealing, kCosine, kAnnealOnPlateau, kLinear };

  Kind kind = Kind::kAnnealing;
  double min_rate = 0;
  double max_rate = 0;
  double soft_start = 0;  // Shares of the run.
  double annealing = 1;
  int soft_start_epochs = 0;  // These three are for kAnnealOnPlateau.
  int annealing_epochs = 0;
  int patience_epochs = 0;
  bool scales_with_devices = false;  // Both rates, by the number of devices.

  bool operator==(const ScheduleConfig&) const = default;
};

struct OptimizerConfig {
  enum class Kind { kAdam, kSgd, kRmsProp };

  Kind kind = Kind::kAdam;
  float beta1 = 0.9;    // Or momentum.
  float beta2 = 0.999;  // Or rho.
  float epsilon = 1e-7;
  bool amsgrad = false;
  bool nesterov = false;
  bool centered = false;
  float l1 = 0;
  float l2 = 0;
  bool regularize_biases = false;
  bool average_weights = false;  // model_ema.
  // Muon updates each kernel that a batch norm follows, and `kind` the rest.
  bool muon = false;
  float backbone_share = 1;  // Of Muon's rate, for the backbone's kernels.

  bool operator==(const OptimizerConfig&) const = default;
};

struct EarlyStopping {
  float min_delta = 0;
  int patience_epochs = 0;

  bool operator==(const EarlyStopping&) const = default;
};

struct StartConfig {
  enum class Kind {
    kRandom,
    kWeights,     // Layers are matched by name.
    kWholeModel,  // Its graph too, as after pruning.
    kResume,
  };

  Kind kind = Kind::kRandom;
  std::string path;

  bool operator==(const StartConfig&) const = default;
};

struct TrainingConfig {
  int batch_size = 1;  // For each device.
  int epochs = 1;
  int checkpoint_interval = 1;  // In epochs.
  ScheduleConfig schedule;
  OptimizerConfig optimizer;
  std::optional<EarlyStopping> early_stopping;
  StartConfig start;

  bool operator==(const TrainingConfig&) const = default;
};

struct ClassEvaluation {
  float iou = 0.5;
  // Boxes outside these limits, in input pixels, are not scored.
  Shape min_box;
  Shape max_box = {1e9, 1e9};

  bool operator==(const ClassEvaluation&) const = default;
};

struct EvaluationConfig {
  int batch_size = 1;
  int first_epoch = 1;  // Counted from 1; the last epoch is always validated.
  int period = 1;
  bool eleven_points = true;  // SAMPLE, not INTEGRATE.
  bool plot_curves = false;
  std::vector<ClassEvaluation> classes;  // One for each class.

  bool operator==(const EvaluationConfig&) const = default;
};

struct Experiment {
  uint64_t seed = 0;
  std::vector<std::string> classes;  // In the network's order.
  DataConfig data;
  InputConfig input;
  std::variant<JitterAugmentation, AffineAugmentation, CropAugmentation>
      augmentation;
  BackboneConfig backbone;
  std::variant<YoloConfig, DetectNetConfig, DsnetConfig> detector;
  TrainingConfig training;
  EvaluationConfig evaluation;

  bool operator==(const Experiment&) const = default;
};

}  // namespace ds
