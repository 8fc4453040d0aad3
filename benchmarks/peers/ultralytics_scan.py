"""ultralytics_scan.py IMAGES: the seconds that Ultralytics' dataset scan takes, without imports."""

import os
import sys
import time
from pathlib import Path

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_CONFIG_DIR"] = os.getcwd()

from ultralytics.data import dataset  # noqa: E402


def main() -> None:
    # The scan's cache would land in the dataset, and spare the next run all its work.
    dataset.save_dataset_cache_file = lambda _prefix, _path, cache, version: cache.update(
        version=version
    )
    folders = [str(folder) for folder in Path(sys.argv[1]).glob("*/images")]
    names = {index: str(index) for index in range(20)}
    start = time.perf_counter()
    scanned = dataset.YOLODataset(folders, data={"names": names, "channels": 3}, augment=False)
    seconds = time.perf_counter() - start
    print(f"{len(scanned)} images\n{seconds}")


if __name__ == "__main__":
    main()
