"""YOLOv4-tiny's training step in PyTorch, fed from memory: prints the seconds for STEPS steps.

usage: torch_yolo.py default|best SIDE BATCH STEPS

`default` is float32 and NCHW. `best` is channels-last, in bfloat16 where the processor has it,
with fused Adam. The loss is vectorised in both.
"""

import math
import sys
import time

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CLASSES = 3
BOXES = 4
ANCHORS = torch.tensor([[81, 82], [135, 169], [344, 319], [23, 27], [37, 58], [50, 50]]) / 416


def unit(ins: int, outs: int, kernel: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(ins, outs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outs, 1e-3, 0.01), nn.LeakyReLU(0.1, inplace=True))


class Csp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.entry, self.exit = unit(width, width, 3), unit(width, width, 1)
        self.first, self.second = unit(half, half, 3), unit(half, half, 3)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        route = self.entry(x)
        a = self.first(route.chunk(2, 1)[1])
        tap = self.exit(torch.cat([self.second(a), a], 1))
        return F.max_pool2d(torch.cat([route, tap], 1), 2), tap


class Tiny(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        outs = 3 * (5 + CLASSES)
        self.stem = nn.Sequential(unit(3, 32, 3, 2), unit(32, 64, 3, 2))
        self.blocks = nn.ModuleList(Csp(width) for width in (64, 128, 256))
        self.top = nn.Sequential(unit(512, 512, 3), unit(512, 256, 1))
        self.big = nn.Sequential(unit(256, 512, 3), nn.Conv2d(512, outs, 1))
        self.up = nn.Sequential(unit(256, 128, 1), nn.Upsample(scale_factor=2))
        self.mid = nn.Sequential(unit(384, 256, 3), nn.Conv2d(256, outs, 1))

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        for block in self.blocks:
            x, tap = block(x)
        x = self.top(x)
        return [self.big(x), self.mid(torch.cat([self.up(x), tap], 1))]


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU of boxes as centre and size, and the sides of the box around both."""
    lows = a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2
    highs = a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2
    shared = (torch.minimum(*highs) - torch.maximum(*lows)).clamp(min=0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    return shared / union, torch.maximum(*highs) - torch.minimum(*lows)


def ciou_loss(box: Tensor, truth: Tensor) -> Tensor:
    iou, hull = overlap(box, truth)
    distance = (box[:, :2] - truth[:, :2]).square().sum(-1) / hull.square().sum(-1)
    turn = torch.atan(truth[:, 2] / truth[:, 3]) - torch.atan(box[:, 2] / box[:, 3])
    shape = 4 / math.pi**2 * turn.square()
    return 1 - iou + distance + shape.square() / (1 - iou + shape + 1e-9)


def head_loss(head: Tensor, first_anchor: int, boxes: Tensor, labels: Tensor) -> Tensor:
    batch, _, side, _ = head.shape
    logits = head.float().permute(0, 2, 3, 1).reshape(batch, side, side, 3, -1)
    cells = torch.cartesian_prod(torch.arange(side), torch.arange(side)).flip(1)
    centers = (logits[..., :2].sigmoid() + cells.view(side, side, 1, 2)) / side
    sizes = logits[..., 2:4].clamp(max=8).exp() * ANCHORS[first_anchor : first_anchor + 3]
    predicted = torch.cat([centers, sizes], -1)

    with torch.no_grad():
        shared = torch.minimum(boxes[..., None, 2:], ANCHORS).prod(-1)
        fit = shared / (boxes[..., None, 2:].prod(-1) + ANCHORS.prod(-1) - shared)
        chosen = (fit > 0.25) | (fit == fit.amax(-1, keepdim=True))
        image, box, anchor = chosen[..., first_anchor : first_anchor + 3].nonzero(as_tuple=True)
        truth = boxes[image, box]
        column, row = (truth[:, :2] * side).long().unbind(1)
        background = overlap(predicted[..., None, :], boxes[:, None, None, None])[0].amax(-1) < 0.5
        background[image, row, column, anchor] = False

    slots = image, row, column, anchor
    wanted = F.pad(F.one_hot(labels[image, box], CLASSES), (1, 0), value=1).float()
    return (
        ((2 - truth[:, 2:].prod(-1)) * ciou_loss(predicted[slots], truth)).sum()
        + F.binary_cross_entropy_with_logits(logits[slots][:, 4:], wanted, reduction="sum")
        + (F.softplus(logits[..., 4]) * background).sum()
    ) / batch


def main() -> None:
    best = sys.argv[1] == "best"
    side, batch, steps = map(int, sys.argv[2:])
    layout = torch.channels_last if best else torch.contiguous_format
    bfloat16 = best and torch.cpu._is_avx512_bf16_supported()
    model = Tiny().to(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, fused=best or None)
    images = torch.randn(batch, 3, side, side).contiguous(memory_format=layout)
    boxes = torch.rand(batch, BOXES, 4) * torch.tensor([0.6, 0.6, 0.3, 0.3]) + 0.1
    labels = torch.randint(CLASSES, (batch, BOXES))

    def step() -> None:
        with torch.autocast("cpu", enabled=bfloat16):
            big, mid = model(images)
        (head_loss(big, 0, boxes, labels) + head_loss(mid, 3, boxes, labels)).backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    step()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
