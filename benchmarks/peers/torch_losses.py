"""The detectors' losses in PyTorch: vectorised, in fixed shapes, with no wait for the device.

Boxes are [image][box][x, y, width, height] as shares of the input. Label -1 marks padding.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_network import Description


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU of boxes, and the sides of the box around both."""
    lows = a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2
    highs = a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2
    shared = area((torch.minimum(*highs) - torch.maximum(*lows)).clamp(min=0))
    union = area(a[..., 2:]) + area(b[..., 2:]) - shared
    return shared / union, torch.maximum(*highs) - torch.minimum(*lows)


def area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]  # The gradient of `prod` waits for the device.


def ciou_loss(box: Tensor, truth: Tensor) -> Tensor:
    iou, hull = overlap(box, truth)
    distance = (box[..., :2] - truth[..., :2]).square().sum(-1) / hull.square().sum(-1)
    turn = torch.atan(truth[..., 2] / truth[..., 3]) - torch.atan(box[..., 2] / box[..., 3])
    shape = 4 / math.pi**2 * turn.square()
    return 1 - iou + distance + shape.square() / (1 - iou + shape + 1e-9)


def cells_of(head: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's column and row, and the grid's width and height."""
    rows, columns = (torch.arange(side, device=head.device) for side in head.shape[2:])
    cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)
    return cells, cells[-1, -1] + 1


class YoloLoss(nn.Module):
    def __init__(self, model: Description) -> None:
        super().__init__()
        self.config, size = model["yolo"], model["input"]["size"]
        self.counts = [len(head["anchors"]) for head in self.config["heads"]]
        shapes = [it for head in self.config["heads"] for it in head["anchors"]]
        sides = [[it[side] / size[side] for side in ("width", "height")] for it in shapes]
        self.anchors = nn.Buffer(torch.tensor(sides))

    def forward(self, heads: list[Tensor], boxes: Tensor, labels: Tensor) -> Tensor:
        sides = boxes[..., None, 2:]
        shared = area(torch.minimum(sides, self.anchors))
        fit = shared / (area(sides) + area(self.anchors) - shared)
        chosen = (fit > self.config["matching_iou"]) | (fit == fit.amax(-1, keepdim=True))
        chosen &= labels[..., None] >= 0
        parts = zip(
            heads, self.anchors.split(self.counts), chosen.split(self.counts, -1), strict=True
        )
        return torch.stack([self.head_loss(*part, boxes, labels) for part in parts]).sum() / len(
            boxes
        )

    def head_loss(
        self, head: Tensor, anchors: Tensor, chosen: Tensor, boxes: Tensor, labels: Tensor
    ) -> Tensor:
        cells, grid = cells_of(head)
        logits = head.float().permute(0, 2, 3, 1).unflatten(-1, (len(anchors), -1))
        images = torch.arange(len(boxes), device=head.device)[:, None]
        cell = torch.minimum((boxes[..., :2] * grid).long(), grid - 1)
        at = images, cell[..., 1], cell[..., 0]

        def decode(logits: Tensor, cells: Tensor) -> Tensor:
            centers = (logits[..., :2].sigmoid() + cells[..., None, :]) / grid
            return torch.cat([centers, logits[..., 2:4].clamp(max=8).exp() * anchors], -1)

        with torch.no_grad():
            ious = overlap(decode(logits, cells)[..., None, :], boxes[:, None, None, None])[0]
            taken = torch.zeros_like(ious[..., 0]).index_put_(at, chosen.float(), accumulate=True)
            background = (ious.amax(-1) < self.config["neutral_iou"]) & (taken == 0)

        mine, truth = logits[at], boxes[:, :, None]
        if self.config["version"] == 4:
            box = ciou_loss(decode(mine, cell), truth)
        else:
            shift = mine[..., :2].sigmoid() - (truth[..., :2] * grid - cell[:, :, None])
            stretch = mine[..., 2:4] - (truth[..., 2:] / anchors).log()
            box = (shift.square() + stretch.square()).sum(-1) / 2
        classes = torch.arange(-1, mine.shape[-1] - 5, device=head.device)
        wanted = ((classes == labels[..., None, None]) | (classes < 0)).float()
        scores = F.binary_cross_entropy_with_logits(
            mine[..., 4:], wanted.expand_as(mine[..., 4:]), reduction="none"
        )
        positives = (2 - area(truth[..., 2:])) * box + scores.sum(-1)
        return (positives * chosen).sum() + (F.softplus(logits[..., 4]) * background).sum()


class DetectNetLoss(nn.Module):
    def forward(self, heads: list[Tensor], boxes: Tensor, labels: Tensor) -> Tensor:
        logits, sides = (head.float() for head in sorted(heads, key=lambda it: it.shape[1]))
        cells, grid = cells_of(logits)
        centers = (cells + 0.5) / grid
        with torch.no_grad():
            spread = boxes[:, :, None, None]
            reach = torch.maximum(0.2 * spread[..., 2:], 1 / grid)
            inside = ((centers - spread[..., :2]) / reach).square().sum(-1) < 1
            is_class = (
                labels[:, None] == torch.arange(logits.shape[1], device=labels.device)[:, None]
            )
            covered, owner = (inside[:, None] & is_class[..., None, None]).byte().max(2)
            truth = boxes[torch.arange(len(boxes), device=owner.device)[:, None, None, None], owner]
            offset = centers - truth[..., :2]
            wanted = torch.cat([truth[..., 2:] / 2 + offset, truth[..., 2:] / 2 - offset], -1)
        errors = (sides.unflatten(1, (-1, 4)).movedim(2, -1) - wanted).abs().mean(-1)
        coverage = F.binary_cross_entropy_with_logits(logits, covered.float())
        return coverage + 10 * (errors * covered).mean()


class SumLoss(nn.Module):
    """Costs nothing, so that no slow loss can flatter the other side."""

    def forward(self, heads: list[Tensor], _boxes: Tensor, _labels: Tensor) -> Tensor:
        return 1e-6 * torch.stack([head.sum(dtype=torch.float32) for head in heads]).sum()


def loss_of(model: Description) -> nn.Module:
    return YoloLoss(model) if "yolo" in model else DetectNetLoss()
