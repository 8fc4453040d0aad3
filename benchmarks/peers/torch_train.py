"""Trains a dskit model's network in PyTorch, and prints the seconds for an image in each way.

Ways:
  default   float32 and NCHW, fed from memory
  memory    channels-last, fused Adam, the device's fastest type; fed from the device's memory
  sum       the same, with a sum for a loss
  compiled  the same as `memory`, under torch.compile with CUDA graphs
  loader    the same as `memory`, fed by a DataLoader from images that are decoded already
"""

import argparse
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torch_losses import SumLoss, loss_of
from torch_network import Description, Network, read_description

MOST_BOXES = 12  # In a mosaic of the benchmark's images.

Batch = tuple[Tensor, Tensor, Tensor]


class Augmented(Dataset[Batch]):
    """A YOLO dataset's training images with mosaic, jitter, flip and a change of colour."""

    def __init__(self, root: Path, size: tuple[int, int], mosaic: float, most: int) -> None:
        files = sorted((root / "train/images").iterdir())[:most]
        self.images = [cv2.resize(cv2.imread(str(file)), size) for file in files]
        self.labels = [np.loadtxt(root / f"train/labels/{it.stem}.txt", ndmin=2) for it in files]
        self.size, self.mosaic = np.array(size), mosaic

    def __len__(self) -> int:
        return 1 << 20  # One epoch, so that the workers never pause.

    def __getitem__(self, index: int) -> Batch:
        random = np.random.default_rng(index)
        cuts = np.array([[0, 0], [1, 1]])
        if random.random() < self.mosaic:
            cuts = np.insert(cuts.astype(float), 1, random.uniform(0.3, 0.7, 2), 0)
        canvas = np.empty((*self.size[::-1], 3), np.uint8)
        rows = np.tile([-1, 0.5, 0.5, 1e-3, 1e-3], (MOST_BOXES, 1))
        count = 0
        for across, down in itertools.product(
            itertools.pairwise(cuts[:, 0]), itertools.pairwise(cuts[:, 1])
        ):
            low, high = (np.array([across, down]).T * self.size).astype(int)
            source = random.integers(len(self.images))
            scale = (
                (high - low) / self.size * random.uniform(0.9, 1.1, 2) * [random.choice([-1, 1]), 1]
            )
            shift = (high - low - scale * self.size) / 2
            warp = np.column_stack([np.diag(scale), shift])
            canvas[low[1] : high[1], low[0] : high[0]] = cv2.warpAffine(
                self.images[source], warp, (high - low).tolist()
            )
            mine = self.labels[source] * [1, *scale, *abs(scale)]
            mine[:, 1:3] = (mine[:, 1:3] + (low + shift) / self.size).clip(0, 1)
            rows[count : count + len(mine)] = mine
            count += len(mine)
        tables = np.arange(256)[:, None] * random.uniform([0.98, 0.8, 0.8], [1.02, 1.2, 1.2])
        hsv = cv2.LUT(
            cv2.cvtColor(canvas, cv2.COLOR_BGR2HSV), tables.clip(0, 255).astype(np.uint8)[None]
        )
        targets = torch.from_numpy(rows).float()
        return (
            torch.from_numpy(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)),
            targets[:, 1:],
            targets[:, 0].long(),
        )


def batches(way: str, model: Description, options: argparse.Namespace) -> Iterator[Batch]:
    size, loads = model["input"]["size"], way == "loader"
    loader = DataLoader(
        Augmented(
            options.data, (size["width"], size["height"]), options.mosaic, 1024 if loads else 8
        ),
        options.batch,
        num_workers=len(os.sched_getaffinity(0)) if loads else 0,
        pin_memory=options.device == "cuda",
        persistent_workers=loads,
    )

    def to_device(batch: Batch) -> Batch:
        pixels, boxes, labels = (part.to(options.device, non_blocking=True) for part in batch)
        images = (pixels / 255).permute(0, 3, 1, 2)
        return images.contiguous() if way == "default" else images, boxes, labels

    stream = map(to_device, loader)
    return stream if loads else itertools.repeat(next(stream))


def fastest_type(device: str) -> torch.dtype:
    if device == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def seconds_per_image(way: str, model: Description, options: argparse.Namespace) -> float:
    is_tuned, is_cuda = way != "default", options.device == "cuda"
    network: nn.Module = Network(model["graph"]).to(options.device)
    if is_tuned:
        network.to(memory_format=torch.channels_last)
    loss = (SumLoss() if way == "sum" else loss_of(model)).to(options.device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, fused=is_tuned or None)
    dtype = fastest_type(options.device) if is_tuned else torch.float32
    scaler = torch.GradScaler(options.device, enabled=dtype == torch.float16)

    def forward(images: Tensor, boxes: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(options.device, dtype, enabled=dtype != torch.float32):
            heads = network(images)
        return loss(heads, boxes, labels)

    if way == "compiled":  # On the CPU it is only traced, as a rehearsal.
        settings = {"mode": "reduce-overhead"} if is_cuda else {"backend": "eager"}
        forward = torch.compile(forward, **settings)

    def train(stream: Iterator[Batch], steps: int) -> float:
        for batch in itertools.islice(stream, steps):
            total = forward(*batch)
            scaler.scale(total).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
        if not total.isfinite():  # Waits for the device.
            raise ArithmeticError(f"the loss is {total}")
        return time.perf_counter()

    stream = batches(way, model, options)
    # On a card, long enough to empty the queues that workers fill while cuDNN is tuned.
    start = train(stream, options.steps if is_cuda else 2)
    return float((train(stream, options.steps) - start) / options.steps / options.batch)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("batch", type=int)
    parser.add_argument("steps", type=int)
    parser.add_argument("mosaic", type=float, help="the share of images that are mosaics")
    parser.add_argument(
        "ways", nargs="+", choices=["default", "memory", "sum", "compiled", "loader"]
    )
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    model = read_description(options.model)
    for way in options.ways:
        print(seconds_per_image(way, model, options))


if __name__ == "__main__":
    main()
