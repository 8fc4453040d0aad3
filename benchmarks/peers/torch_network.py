"""The network in a dskit model file as an ordinary PyTorch module, so that both do equal work."""

import json
import struct
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

Description = dict[str, Any]


def read_description(model_file: Path) -> Description:
    with model_file.open("rb") as file:
        header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
    description: Description = json.loads(header["__metadata__"]["dskit.model"])
    return description


def activation(name: str) -> nn.Module:
    return {
        "none": nn.Identity(),
        "relu": nn.ReLU(inplace=True),
        "leaky_relu": nn.LeakyReLU(0.1, inplace=True),
        "mish": nn.Mish(),
    }[name]


def layer(node: Description, nodes: list[Description]) -> nn.Module:
    """What a node does to its inputs, once they are joined."""
    kernel, stride = node["kernel"], node["stride"]
    if node["op"] == "conv":
        inputs = nodes[node["inputs"][0]]["channels"]
        return nn.Conv2d(inputs, node["channels"], kernel, stride, kernel // 2, bias=node["bias"])
    if node["op"] == "batch_norm":
        return nn.Sequential(nn.BatchNorm2d(node["channels"], 1e-3), activation(node["activation"]))
    if node["op"] == "max_pool":
        return nn.MaxPool2d(kernel, stride, (kernel - 1) // 2)
    if node["op"] == "upsample":
        return nn.Upsample(scale_factor=2)
    return activation(node["activation"])


class Network(nn.Module):
    def __init__(self, graph: Description) -> None:
        super().__init__()
        self.nodes, self.outputs = graph["nodes"], graph["outputs"]
        self.layers = nn.ModuleList(layer(node, self.nodes) for node in self.nodes)

    def forward(self, images: Tensor) -> list[Tensor]:
        values = [images]
        for node, module in zip(self.nodes[1:], self.layers[1:], strict=True):
            first, *others = (values[i] for i in node["inputs"])
            if node["op"] == "concat":
                first = torch.cat([first, *others], 1)
            elif node["op"] == "slice":
                first = first.narrow(1, node["first_channel"], node["channels"])
            elif node["op"] == "add":
                first = sum(others, first) if others else first.clone()
            values.append(module(first))
        return [values[i] for i in self.outputs]
