"""ultralytics_train.py DATA.yaml SECONDS SIZE SEED OUT: YOLO11n from random weights, at its best.

Leaves the validation split's detections in OUT/T/labels, as YOLO rows with scores, for the
averaged weights after T seconds of training. The last T is the finished model's.
"""

import copy
import os
import sys
import time
from pathlib import Path
from typing import Any

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_CONFIG_DIR"] = os.getcwd()

import torch  # noqa: E402
from ultralytics import YOLO  # noqa: E402
from ultralytics.engine import trainer as training  # noqa: E402

SNAPSHOT_PERIOD_S = 100


def speed_up(trainer: Any) -> None:
    """All cores, channels-last, and bfloat16 where the processor has it."""
    torch.set_num_threads(os.cpu_count() or 1)
    if torch.cpu._is_avx512_bf16_supported():
        training.autocast = lambda *_, **__: torch.autocast("cpu", dtype=torch.bfloat16)
    trainer.model.to(memory_format=torch.channels_last)
    prepare = trainer.preprocess_batch

    def prepare_channels_last(batch: dict[str, Any]) -> dict[str, Any]:
        batch = prepare(batch)
        return {**batch, "img": batch["img"].contiguous(memory_format=torch.channels_last)}

    trainer.preprocess_batch = prepare_channels_last


def main() -> None:
    data, out = sys.argv[1], Path(sys.argv[5]).resolve()
    seconds, size, seed = map(int, sys.argv[2:5])
    snapshots: dict[int, torch.nn.Module] = {}

    def keep(trainer: Any) -> None:
        due = SNAPSHOT_PERIOD_S * (len(snapshots) + 1)
        if due < seconds and time.time() - trainer.train_time_start >= due:
            snapshots[due] = copy.deepcopy(trainer.ema.ema)

    model = YOLO("yolo11n.yaml")
    model.add_callback("on_train_start", speed_up)
    model.add_callback("on_train_batch_end", keep)
    # Its defaults, made for long runs, spend a short one on warming up.
    schedule = {"time": seconds / 3600, "warmup_epochs": 0, "batch": 8, "nbs": 8}
    optimizer = {"optimizer": "AdamW", "lr0": 0.002, "momentum": 0.9}
    common = {"data": data, "imgsz": size, "device": "cpu", "plots": False, "project": str(out)}
    frugal = {"cache": "ram", "amp": False, "val": False, "pretrained": False}
    model.train(seed=seed, name="train", **schedule, **optimizer, **common, **frugal)
    print(f"{model.trainer.epoch + 1} epochs")

    snapshots[seconds] = YOLO(model.trainer.last).model
    for spent, weights in snapshots.items():
        model.model = weights
        model.val(name=str(spent), save_txt=True, save_conf=True, **common)


if __name__ == "__main__":
    main()
