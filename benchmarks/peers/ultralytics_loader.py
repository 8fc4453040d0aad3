"""ultralytics_loader.py IMAGES SIDE BATCH STEPS cached|uncached

The seconds that Ultralytics' training loader takes for STEPS batches, once it is warm: mosaic,
warp, colour and flips at their defaults, with a worker for each core. Its batches are still bytes;
its trainer turns them into floats later, which is not timed.
"""

import os
import sys
import time
from itertools import chain, islice, repeat

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_CONFIG_DIR"] = os.getcwd()

import torch  # noqa: E402
from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.data import build_dataloader, build_yolo_dataset, dataset  # noqa: E402

WARM_UP_STEPS = 6


def main() -> None:
    side, batch, steps = map(int, sys.argv[2:5])
    # The scan's cache would land in the dataset.
    dataset.save_dataset_cache_file = lambda _prefix, _path, cache, version: cache.update(
        version=version
    )
    torch.set_num_threads(1)  # The workers need the cores.
    config = get_cfg(overrides={"imgsz": side, "cache": sys.argv[5] == "cached" and "ram"})
    data = {"names": {index: str(index) for index in range(20)}, "channels": 3}
    images = build_yolo_dataset(config, sys.argv[1], batch, data)
    loader = build_dataloader(images, batch, len(os.sched_getaffinity(0)), drop_last=True)
    batches = chain.from_iterable(repeat(loader))
    for _ in islice(batches, WARM_UP_STEPS):
        pass
    start = time.perf_counter()
    for made in islice(batches, steps):
        assert made["img"].shape == (batch, 3, side, side)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
