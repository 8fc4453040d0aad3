"""Small TAO specs for the shapes dataset, whose records lie beside them in rec/."""

CLASSES = ["circle", "square", "triangle"]
WIDTH, HEIGHT = 160, 128


def each_class(text):
    return "\n".join(text.replace("NAME", f'"{name}"') for name in CLASSES)


MAPPING = each_class("target_class_mapping { key: NAME value: NAME }")
TRAINING = """
  batch_size_per_gpu: 4 num_epochs: 100 checkpoint_interval: 100
  learning_rate { soft_start_annealing_schedule {
    min_learning_rate: 4e-4 max_learning_rate: 5e-4 soft_start: 0.1 annealing: 0.7 } }
  regularizer { type: NO_REG }
  optimizer { adam { epsilon: 1e-8 beta1: 0.9 beta2: 0.999 } }
"""


DSNET = f"""
dsnet_config {{ size: "n" {each_class("classes: NAME")} }}
dataset_config {{ data_sources {{ dataset_path: "rec" }} }}
augmentation_config {{ output_width: {WIDTH} output_height: {HEIGHT} }}
training_config {{ batch_size_per_gpu: 4 num_epochs: 100 learning_rate: 0.004 }}
nms_config {{ confidence_threshold: 0.001 clustering_iou_threshold: 0.5 top_k: 60 }}
"""


def yolo(version, network, heads=3):
    anchors = ['"[(70, 60), (50, 70)]"', '"[(40, 44), (34, 28)]"', '"[(20, 24), (16, 12)]"']
    shapes = zip(["big", "mid", "small"][:heads], anchors, strict=False)
    only_v4 = "box_matching_iou: 0.25 big_grid_xy_extend: 0.2 mid_grid_xy_extend: 0.1"
    return f"""
random_seed: 1
yolov{version}_config {{
  {network} {only_v4 if version == 4 else ""}
  {" ".join(f"{scale}_anchor_shape: {text}" for scale, text in shapes)}
  matching_neutral_box_iou: 0.5 loss_loc_weight: 1 loss_neg_obj_weights: 1 loss_class_weights: 1
}}
training_config {{ {TRAINING} }}
eval_config {{ batch_size: 4 matching_iou_threshold: 0.5 }}
nms_config {{ confidence_threshold: 0.001 clustering_iou_threshold: 0.5 top_k: 60 }}
augmentation_config {{
  output_width: {WIDTH} output_height: {HEIGHT} output_channel: 3 saturation: 1 exposure: 1
  {"mosaic_min_ratio: 0.2" if version == 4 else ""}
}}
dataset_config {{
  data_sources {{ tfrecords_path: "rec/train-*" }}
  validation_data_sources {{ tfrecords_path: "rec/val-*" }}
  {MAPPING}
}}
"""


def detectnet(clustering):
    rasterizer = """target_class_config { key: NAME value {
      cov_center_x: 0.5 cov_center_y: 0.5 cov_radius_x: 1 cov_radius_y: 1 bbox_min_radius: 1 } }"""
    cost = """target_classes { name: NAME class_weight: 1 coverage_foreground_weight: 0.5
      objectives { name: "cov" initial_weight: 1 weight_target: 1 }
      objectives { name: "bbox" initial_weight: 10 weight_target: 10 } }"""
    clusters = f"""target_class_config {{ key: NAME value {{ clustering_config {{
      clustering_algorithm: {clustering} coverage_threshold: 0.02 minimum_bounding_box_height: 4
      dbscan_eps: 0.3 dbscan_min_samples: .04 nms_iou_threshold: 0.4 nms_confidence_threshold: 0.1
    }} }} }}"""
    evaluation = """minimum_detection_ground_truth_overlap { key: NAME value: 0.5 }
      evaluation_box_config { key: NAME value { maximum_height: 999 maximum_width: 999 } }"""
    return f"""
random_seed: 1
model_config {{
  arch: "resnet" num_layers: 10 use_batch_norm: true
  objective_set {{ cov {{}} bbox {{ scale: 20 offset: 8 }} }}
}}
training_config {{ {TRAINING} cost_scaling {{ initial_exponent: 20 increment: 1 decrement: 1 }} }}
augmentation_config {{
  preprocessing {{
    output_image_width: {WIDTH} output_image_height: {HEIGHT} output_image_channel: 3
    enable_auto_resize: true
  }}
  spatial_augmentation {{ zoom_min: 1 zoom_max: 1 }}
}}
bbox_rasterizer_config {{ {each_class(rasterizer)} deadzone_radius: 0.5 }}
cost_function_config {{ {each_class(cost)} }}
postprocessing_config {{ {each_class(clusters)} }}
evaluation_config {{
  first_validation_epoch: 100 validation_period_during_training: 100 {each_class(evaluation)}
}}
dataset_config {{
  data_sources {{ tfrecords_path: "rec/train-*" }}
  validation_data_source {{ tfrecords_path: "rec/val-*" }}
  {MAPPING}
}}
"""
