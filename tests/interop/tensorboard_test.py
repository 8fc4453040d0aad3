"""TensorBoard's own reader opens the events of a run that was paused and resumed."""

import csv
import io
import subprocess

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SPEC = """
dataset_config {
  data_sources { label_directory_path: "train/labels" image_directory_path: "train/images" }
  validation_data_sources { label_directory_path: "val/labels" image_directory_path: "val/images" }
  target_class_mapping { key: "circle" value: "circle" }
  target_class_mapping { key: "square" value: "square" }
  target_class_mapping { key: "triangle" value: "triangle" }
}
yolov4_config {
  arch: "cspdarknet_tiny"
  big_anchor_shape: "[(24, 24)]"
  mid_anchor_shape: "[(12, 12)]"
  box_matching_iou: 0.25 matching_neutral_box_iou: 0.5
  loss_loc_weight: 1 loss_neg_obj_weights: 1 loss_class_weights: 1
}
training_config {
  batch_size_per_gpu: 4 num_epochs: 2 checkpoint_interval: 1
  learning_rate {
    soft_start_cosine_annealing_schedule {
      min_learning_rate: 1e-5 max_learning_rate: 1e-3 soft_start: 0.3
    }
  }
  optimizer { adam { epsilon: 1e-7 beta1: 0.9 beta2: 0.999 } }
  regularizer { type: NO_REG }
}
eval_config { batch_size: 4 matching_iou_threshold: 0.5 }
nms_config { confidence_threshold: 0.001 clustering_iou_threshold: 0.5 top_k: 20 }
augmentation_config {
  output_width: 96 output_height: 64 output_channel: 3 saturation: 1 exposure: 1
}
"""


def test_events_hold_each_epoch_of_metrics_csv_and_the_pictures(tmp_path):
    def run(command):
        subprocess.run(command.split(), cwd=tmp_path, check=True)

    run("draw_shapes -o data --format kitti --count 10 --size 96x64 --val-split 20")
    (tmp_path / "data/spec.txt").write_text(SPEC)
    run("dstrain data/spec.txt -r run --device cpu --max-steps 3")
    run("dstrain data/spec.txt -r run --device cpu")

    events = EventAccumulator(str(tmp_path / "run/logs")).Reload()
    rows = list(csv.DictReader((tmp_path / "run/metrics.csv").read_text().splitlines()))
    assert [row["step"] for row in rows] == ["2", "4"]
    for tag in ("loss", "lr", "mAP50"):
        assert [(event.step, event.value) for event in events.Scalars(tag)] == [
            (int(row["step"]), pytest.approx(float(row[tag]))) for row in rows
        ]
    assert "AP/triangle" in events.Tags()["scalars"]
    for tag in ("batch/0", "truth_and_predictions/0"):
        image = events.Images(tag)[-1]
        assert Image.open(io.BytesIO(image.encoded_image_string)).size == (
            image.width,
            image.height,
        )
