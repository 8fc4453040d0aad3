"""ultralytics_epoch.py DATA.yaml SIZE BATCH: an epoch of YOLO11n and its validation, on the CPU."""

import os
import sys

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_CONFIG_DIR"] = os.getcwd()

from ultralytics import YOLO  # noqa: E402
from ultralytics.data import dataset  # noqa: E402


def main() -> None:
    # The scan's cache would land in the dataset.
    dataset.save_dataset_cache_file = lambda _prefix, _path, cache, version: cache.update(
        version=version
    )
    job = {"data": sys.argv[1], "imgsz": int(sys.argv[2]), "batch": int(sys.argv[3]), "epochs": 1}
    # At its leanest: no cache of images, no workers and no plots.
    lean = {"cache": False, "workers": 0, "plots": False, "amp": False, "pretrained": False}
    YOLO("yolo11n.yaml").train(device="cpu", project=os.getcwd(), **job, **lean)


if __name__ == "__main__":
    main()
