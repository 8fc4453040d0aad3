// The specs of tasks other than training.
#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "formats/spec/lower.h"

namespace ds {
namespace {

InferenceClass LowerInferenceClass(const FieldMap& handlers,
                                   const StringSet& reported,
                                   const std::string& name) {
  const Field own = handlers[name];
  const Field entry = own.present() ? own : handlers["default"];
  InferenceClass lowered = {
      .name = name,
      .output_name =
          own["output_map"].IsSet() ? own["output_map"].Text() : name,
      .reported = reported.empty() || reported.contains(name),
      .clustering = LowerClustering(entry["clustering_config"])};
  lowered.clustering.mean_coverage =
      entry["confidence_model"].Text() == "mean_cov";
  if (entry["confidence_threshold"].IsSet()) {
    lowered.clustering.dbscan_threshold = entry["confidence_threshold"].Float();
  }
  if (const Field color = entry["bbox_color"]; color.present()) {
    const auto level = [&](const char* channel) -> uint8_t {
      return color[channel].Int();
    };
    lowered.color = {level("R"), level("G"), level("B")};
  }
  return lowered;
}

KittiConversion LowerKitti(const Field& block, const std::string& root) {
  KittiConversion kitti = {
      .image_prefix = block["image_dir_name"].Text(),
      .image_folder = JoinPath(root, block["image_dir_name"].Text()),
      .label_folder = JoinPath(root, block["label_dir_name"].Text()),
      .image_extension = WithoutDot(block["image_extension"].Text()),
      .folds = block["num_partitions"].Int(),
      .validation_percent = block["val_split"].Float(),
      .shards = block["num_shards"].Int()};
  if (block["partition_mode"].Text() == "sequence") {
    kitti.sequence_file =
        JoinPath(root, block["kitti_sequence_to_frames_file"].Text());
  }
  return kitti;
}

CocoConversion LowerCoco(const Field& block, const std::string& root) {
  const std::vector<Field> folders = block.All("img_dir_names");
  const std::vector<Field> files = block.All("annotation_files");
  const std::vector<Field> shards = block.All("num_shards");
  const int usual_shards = block["num_shards"].Int();
  CocoConversion coco;
  for (size_t i = 0; i < std::min(folders.size(), files.size()); ++i) {
    coco.folds.push_back(
        {.image_prefix = folders[i].Text(),
         .image_folder = JoinPath(root, folders[i].Text()),
         .annotation_file = JoinPath(root, files[i].Text()),
         .shards = i < shards.size() ? shards[i].Int() : usual_shards});
  }
  return coco;
}

SampleModifier LowerModifier(const Field& block) {
  SampleModifier modifier = {
      .drop_if_only = block.Texts("filter_samples_containing_only"),
      .dominant_classes = block.Texts("dominant_target_classes"),
      .duplicates = block["num_duplicates"].Int(),
      .max_training_samples = block["max_training_samples"].Int()};
  for (const Field& entry : block.All("source_to_target_class_mapping")) {
    modifier.class_mapping[LowerCase(entry["key"].Text())] =
        entry["value"].Text();
  }
  for (const Field& entry : block.All("minimum_target_class_imbalance")) {
    modifier.minimum_imbalance[entry["key"].Text()] = entry["value"].Float();
  }
  return modifier;
}

}  // namespace

std::string WithoutDot(std::string_view extension) {
  return std::string(extension.substr(extension.starts_with('.') ? 1 : 0));
}

DetectNetClass LowerClustering(const Field& block) {
  const std::string& algorithm = block["clustering_algorithm"].Text();
  return {.clustering = algorithm == "NMS"      ? Clustering::kNms
                        : algorithm == "HYBRID" ? Clustering::kHybrid
                                                : Clustering::kDbscan,
          .coverage_threshold = block["coverage_threshold"].Float(),
          .min_box_height = block["minimum_bounding_box_height"].Float(),
          .dbscan_eps = block["dbscan_eps"].Float(),
          .dbscan_min_samples = block["dbscan_min_samples"].Float(),
          .dbscan_threshold = block["dbscan_confidence_threshold"].Float(),
          .nms_iou = block["nms_iou_threshold"].Float(),
          .nms_threshold = block["nms_confidence_threshold"].Float()};
}

Conversion LowerConversion(const Spec& spec) {
  const Field coco = spec.root()["coco_config"];
  const Field block = coco.present() ? coco : spec.root()["kitti_config"];
  Conversion conversion = {
      .root = block["root_directory_path"].Text(),
      .modifier = LowerModifier(spec.root()["sample_modifier_config"])};
  if (coco.present()) {
    conversion.source = LowerCoco(block, conversion.root);
  } else {
    conversion.source = LowerKitti(block, conversion.root);
  }
  return conversion;
}

Inference LowerInference(const Spec& spec) {
  const Field model = spec.root()["inferencer_config"];
  const Field handler = spec.root()["bbox_handler_config"];
  Inference inference = {
      .model_path = model["tlt_config.model"].Text(),
      .input_size = {model["image_width"].Int(), model["image_height"].Int()},
      .channels = model["image_channels"].Int(),
      .batch_size = model["batch_size"].Int(),
      .stride = model["stride"].Int(),
      .gpu_index = model["gpu_index"].Int(),
      .write_labels = handler["kitti_dump"].Bool(),
      .draw_images = !handler["disable_overlay"].Bool(),
      .line_width = handler["overlay_linewidth"].Int()};
  const FieldMap handlers(handler, "classwise_bbox_handler_config");
  const std::vector<std::string> names = handler.Texts("postproc_classes");
  const StringSet reported(names.begin(), names.end());
  for (const Field& name : model.All("target_classes")) {
    inference.classes.push_back(
        LowerInferenceClass(handlers, reported, name.Text()));
  }
  return inference;
}

}  // namespace ds
