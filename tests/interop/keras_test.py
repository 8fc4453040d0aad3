"""Detectors that real Keras builds and saves load here, and give Keras's activations."""

import os
import subprocess
import sys

import numpy as np
import pytest
import specs
from onnx_client import Client

# Keras runs on the Torch that dstrain is built with, which spares a second framework.
sys.path.append(os.path.dirname(os.environ["TORCH_ROOT"]))
os.environ["KERAS_BACKEND"] = "torch"
pytest.importorskip("torch", reason="TORCH_ROOT is not in a wheel")
keras = pytest.importorskip("keras")
layers = keras.layers
pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def conv(x, name, filters, kernel, stride=1, bias=True):
    padded = layers.ZeroPadding2D(kernel // 2)(x)
    return layers.Conv2D(filters, kernel, stride, use_bias=bias, name=name)(padded)


def normed(x, name, norm, *shape, **options):
    return layers.BatchNormalization(name=norm)(conv(x, name, *shape, **options))


def unit(x, name, *shape):
    return layers.LeakyReLU(0.1)(normed(x, name, name + "_bn", *shape, bias=False))


def pruned_detectnet(x):
    """ResNet-18 with odd widths and all projections, although the spec says ResNet-10."""
    x = layers.ReLU()(normed(x, "conv1", "bn_conv1", 16, 7, 2))
    for stage, width in enumerate([16, 24, 40, 32], 1):
        for block, stride in [("a", 1 if stage == 4 else 2), ("b", 1)]:
            at = f"block_{stage}{block}_"
            y = layers.ReLU()(normed(x, at + "conv_1", at + "bn_1", 24, 3, stride))
            y = normed(y, at + "conv_2", at + "bn_2", width, 3)
            x = layers.ReLU()(
                y + normed(x, at + "conv_shortcut", at + "bn_shortcut", width, 1, stride)
            )
    return [conv(x, "output_cov", 3, 1), conv(x, "output_bbox", 12, 1)]


def yolo_v4_tiny(x):
    x = unit(unit(x, "conv_0", 32, 3, 2), "conv_1", 64, 3, 2)
    for block, half in [("conv_2", 32), ("conv_3", 64), ("conv_4", 128)]:
        route = unit(x, block + "_conv_0", 2 * half, 3)
        a = unit(route[..., half:], block + "_conv_1", half, 3)
        b = unit(a, block + "_conv_2", half, 3)
        tap = unit(layers.concatenate([b, a]), block + "_conv_3", 2 * half, 1)
        x = layers.MaxPool2D()(layers.concatenate([route, tap]))
    x = unit(unit(x, "conv_5", 512, 3), "yolo_conv1_1", 256, 1)
    big = conv(unit(x, "yolo_conv1_6", 512, 3), "conv_big_object", 16, 1)
    x = layers.concatenate([layers.UpSampling2D()(unit(x, "yolo_conv2", 128, 1)), tap])
    return [big, conv(unit(x, "yolo_conv3_6", 256, 3), "conv_mid_object", 16, 1)]


def save(network, folder):
    """Returns a batch, and what the saved model makes of it, with channels last."""
    keras.utils.set_random_seed(1)
    image = keras.Input((specs.HEIGHT, specs.WIDTH, 3))
    model = keras.Model(image, network(image))
    for weight in model.weights:
        values = weight.numpy()
        weight.assign(values + np.random.uniform(-0.2, 0.2, values.shape) * (values.ndim == 1))
    model.save(folder / "model.hdf5")
    batch = np.random.normal(size=(2, *image.shape[1:])).astype(np.float32)
    return batch, [keras.ops.convert_to_numpy(output) for output in model(batch)]


def export(folder, spec):
    (folder / "spec.txt").write_text(spec)
    command = ["dstrain", "export", "-m", "model.hdf5", "-e", "spec.txt"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def outputs_of(folder, spec, batch):
    result = export(folder, spec)
    assert result.returncode == 0, result.stderr
    return Client(folder / "model.onnx").run(batch.transpose(0, 3, 1, 2))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_a_pruned_detectnet_gives_the_same_maps(tmp_path):
    batch, (logits, sides) = save(pruned_detectnet, tmp_path)
    coverage, boxes = outputs_of(tmp_path, specs.detectnet("NMS"), batch)
    np.testing.assert_allclose(coverage.transpose(0, 2, 3, 1), sigmoid(logits), atol=1e-5)
    # From the spec's scale and offset to DeepStream's.
    recoded = (sides * 20 + np.tile([-7.5, -7.5, 7.5, 7.5], 3)) / 35
    np.testing.assert_allclose(boxes.transpose(0, 2, 3, 1), recoded, atol=1e-4)


def test_yolo_gives_the_same_scores_and_sizes(tmp_path):
    batch, heads = save(yolo_v4_tiny, tmp_path)
    boxes, scores = outputs_of(tmp_path, specs.yolo(4, 'arch: "cspdarknet_tiny"', 2), batch)
    raw = np.concatenate([head.reshape(2, -1, 8) for head in heads], axis=1)
    np.testing.assert_allclose(scores, sigmoid(raw[..., 4:5]) * sigmoid(raw[..., 5:]), atol=1e-5)
    first_size = boxes[:, 0, 2:] - boxes[:, 0, :2]
    np.testing.assert_allclose(first_size, np.exp(raw[:, 0, [3, 2]]) * (70, 60), rtol=1e-4)

    refusal = export(tmp_path, specs.yolo(4, 'arch: "cspdarknet_tiny_3l"'))
    assert refusal.returncode == 1
    assert "lacks yolo_conv4/kernel" in refusal.stderr
