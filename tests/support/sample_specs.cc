#include "tests/support/sample_specs.h"

#include "base/status.h"

namespace ds {
namespace {

// `text` once for each class, with its name in place of every @.
std::string ForEachClass(std::string_view text) {
  std::string all;
  for (const char* name : {"circle", "square", "triangle"}) {
    for (const char c : text) all += c == '@' ? name : std::string(1, c);
  }
  return all;
}

std::string Mapping() {
  return ForEachClass("  target_class_mapping { key: \"@\" value: \"@\" }\n");
}

std::string RecordsAndPreprocessing() {
  return R"(dataset_config {
  data_sources {
    tfrecords_path: "rec/*"
    image_directory_path: "data"
  }
  image_extension: "jpg"
)" + Mapping() +
         R"(  validation_fold: 0
}
augmentation_config {
  preprocessing {
    output_image_width: 128
    output_image_height: 96
    output_image_channel: 3
  }
  spatial_augmentation { hflip_probability: 0.5 zoom_min: 1 zoom_max: 1 }
}
)";
}

constexpr char kTraining[] = R"(training_config {
  batch_size_per_gpu: 4
  num_epochs: 20
  checkpoint_interval: 10
  learning_rate {
    soft_start_annealing_schedule {
      min_learning_rate: 1e-5
      max_learning_rate: 1e-3
      soft_start: 0.1
      annealing: 0.7
    }
  }
  regularizer { type: L1 weight: 3e-9 }
  optimizer {
    adam {
      epsilon: 1e-7
      beta1: 0.9
      beta2: 0.999
    }
  }
}
)";

constexpr char kYoloEvaluation[] = R"(eval_config {
  batch_size: 8
  matching_iou_threshold: 0.5
}
nms_config {
  confidence_threshold: 0.001
  clustering_iou_threshold: 0.5
  top_k: 200
}
)";

}  // namespace

std::string YoloSpecText() {
  return R"(random_seed: 42
yolov4_config {
  big_anchor_shape: "[(44, 44), (38, 38), (32, 32)]"
  mid_anchor_shape: "[(26, 26), (20, 20), (14, 14)]"
  box_matching_iou: 0.25
  matching_neutral_box_iou: 0.5
  arch: "cspdarknet_tiny"
  loss_loc_weight: 1.0
  loss_neg_obj_weights: 1.0
  loss_class_weights: 1.0
}
augmentation_config {
  hue: 0.1
  saturation: 1.5
  exposure: 1.5
  horizontal_flip: 0.5
  output_width: 128
  output_height: 96
  output_channel: 3
}
dataset_config {
  data_sources {
    label_directory_path: "data/labels"
    image_directory_path: "data/images"
  }
)" + Mapping() +
         "}\n" + kTraining + kYoloEvaluation;
}

std::string Tlt2YoloSpecText() {
  return R"(yolo_config {
  big_anchor_shape: "[(44, 44), (38, 38)]"
  mid_anchor_shape: "[(32, 32), (26, 26)]"
  small_anchor_shape: "[(20, 20), (14, 14)]"
  matching_neutral_box_iou: 0.5
  arch: "resnet"
  nlayers: 10
  loss_loc_weight: 0.75
  loss_neg_obj_weights: 200
  loss_class_weights: 1
}
)" + RecordsAndPreprocessing() +
         kTraining + kYoloEvaluation;
}

std::string DetectNetSpecText() {
  return RecordsAndPreprocessing() + kTraining + R"(model_config {
  arch: "resnet"
  num_layers: 10
  use_batch_norm: true
  objective_set { cov {} bbox { scale: 35 offset: 0.5 } }
}
bbox_rasterizer_config {
  deadzone_radius: 0.4
)" + ForEachClass(R"(  target_class_config {
    key: "@"
    value {
      cov_center_x: 0.5 cov_center_y: 0.5
      cov_radius_x: 0.4 cov_radius_y: 0.4 bbox_min_radius: 1
    }
  }
)") + R"(}
cost_function_config {
)" + ForEachClass(R"(  target_classes {
    name: "@"
    class_weight: 1
    coverage_foreground_weight: 0.05
    objectives { name: "cov" initial_weight: 1 weight_target: 1 }
    objectives { name: "bbox" initial_weight: 10 weight_target: 10 }
  }
)") + R"(}
postprocessing_config {
)" +
         ForEachClass(
             R"(  target_class_config { key: "@" value { clustering_config {
    coverage_threshold: 0.005 dbscan_eps: 0.2 dbscan_min_samples: 0.05
    minimum_bounding_box_height: 4
  } } }
)") + R"(}
evaluation_config {
  first_validation_epoch: 10
  validation_period_during_training: 10
)" +
         ForEachClass(
             R"(  minimum_detection_ground_truth_overlap { key: "@" value: 0.5 }
  evaluation_box_config {
    key: "@"
    value { minimum_height: 4 maximum_height: 9999 maximum_width: 9999 }
  }
)") + "}\n";
}

std::string DsnetSpecText() {
  return R"(dsnet_config { size: "n" classes: ["triangle", "circle", "square"] }
dataset_config { data_sources { dataset_path: "data" } }
augmentation_config { output_width: 128 output_height: 96 }
training_config { batch_size_per_gpu: 4 num_epochs: 20 learning_rate: 0.004 }
nms_config { clustering_iou_threshold: 0.65 top_k: 100 }
)";
}

std::string ConversionSpecText() {
  return R"(kitti_config {
  root_directory_path: "data"
  image_dir_name: "images"
  label_dir_name: "labels"
  image_extension: ".jpg"
  partition_mode: "random"
  num_partitions: 2
  val_split: 20
  num_shards: 2
}
)";
}

std::string InferenceSpecText() {
  return R"(inferencer_config {
  target_classes: ["circle", "square", "triangle"]
  image_width: 128
  image_height: 96
  image_channels: 3
  batch_size: 4
}
bbox_handler_config {
  kitti_dump: true
  classwise_bbox_handler_config {
    key: "circle"
    value {
      output_map: "disc"
      bbox_color { R: 255 }
      clustering_config { coverage_threshold: 0.005 dbscan_eps: 0.3 }
    }
  }
  classwise_bbox_handler_config {
    key: "default"
    value { clustering_config { coverage_threshold: 0.005 dbscan_eps: 0.2 } }
  }
}
)";
}

std::string Replaced(std::string text, std::string_view old_part,
                     std::string_view new_part) {
  const size_t start = text.find(old_part);
  DS_CHECK(start != text.npos);
  return text.replace(start, old_part.size(), new_part);
}

}  // namespace ds
