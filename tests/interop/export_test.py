"""ONNX Runtime and the safetensors package read the models that dstrain trains."""

import os
import subprocess

import numpy as np
import onnx
import pytest
import safetensors
import specs
from onnx_client import Client, iou
from PIL import Image

os.environ["DSKIT_PRECISION"] = "float32"

# Each with the steps that give it something to detect.
DETECTORS = {
    "yolo_v3": (specs.yolo(3, 'arch: "resnet" nlayers: 10 arch_conv_blocks: 0'), 2),
    "yolo_v4": (specs.yolo(4, 'arch: "cspdarknet" nlayers: 19 activation: "mish"'), 4),
    "tiny": (specs.yolo(4, 'arch: "cspdarknet_tiny"', heads=2), 2),
    "tiny_3l": (specs.yolo(4, 'arch: "cspdarknet_tiny_3l"'), 2),
    "detectnet": (specs.detectnet("DBSCAN"), 20),
    "dsnet": (specs.DSNET, 10),
}


def run(folder, command):
    result = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    run(folder, "draw_shapes -o shapes --count 10 --size 200x110 --val-split 20")
    run(folder, "dsprep kitti2rec shapes -o rec")
    return folder


def trained(folder, name):
    spec, steps = DETECTORS[name]
    if not (folder / name).exists():
        (folder / f"{name}.txt").write_text(spec)
        run(folder, f"dstrain {name}.txt -r {name} --device cpu --max-steps {steps}")
    return f"{name}/weights/last.safetensors"


def assert_same_detections(folder, model, name, resized):
    """Two resizers differ by a grey level, which a barely trained YOLO magnifies. So for those
    the image is only padded, and the results must agree closely."""
    image = min(folder.glob("shapes/**/*.jpg"))
    if not resized:
        photo = Image.open(image).crop((0, 0, specs.WIDTH, 101))
        photo.save(image := folder / "narrow.jpg")
    run(folder, f"dstrain export -m {model} -o {name}.onnx")
    run(folder, f"dstrain inference -m {model} -i {image} -r {name}_out -t 0.001 --device cpu")
    onnx.checker.check_model(folder / f"{name}.onnx", full_check=True)
    theirs = Client(folder / f"{name}.onnx").detect(image)
    lines = (folder / f"{name}_out/labels/{image.stem}.txt").read_text().splitlines()
    ours = [(it[0], np.array(it[4:8], float), float(it[15])) for it in map(str.split, lines)]

    def same(a, b):
        if resized:
            return iou(a[1], b[1]) > 0.95 and a[2] == pytest.approx(b[2], rel=0.03)
        return a[1] == pytest.approx(b[1], abs=0.1) and a[2] == pytest.approx(b[2], abs=1e-3)

    matched = sum(any(a[0] == b[0] and same(a, b) for b in theirs) for a in ours)
    assert len(ours) >= 3
    # Rounding can turn a close call in NMS.
    assert matched >= (0.9 if resized else 0.96) * max(len(ours), len(theirs))


@pytest.mark.parametrize("name", DETECTORS)
def test_onnx_runtime_finds_what_inference_finds(folder, name):
    assert_same_detections(folder, trained(folder, name), name, resized=name == "detectnet")


def test_a_pruned_model_exports(folder):
    run(folder, f"dstrain prune -m {trained(folder, 'tiny')} -o pruned --keep 0.5")
    assert_same_detections(folder, "pruned.safetensors", "pruned", resized=True)


@pytest.mark.parametrize("opset", [11, 18])
def test_the_first_and_the_last_opset_run_at_a_fixed_batch(folder, opset):
    flags = f"-o {opset}.onnx --target_opset {opset} --static_batch_size 3"
    run(folder, f"dstrain export -m {trained(folder, 'tiny')} {flags}")
    client = Client(folder / f"{opset}.onnx")
    assert client.session.get_inputs()[0].shape == [3, 3, specs.HEIGHT, specs.WIDTH]
    boxes, scores = client.run(np.zeros((3, 3, specs.HEIGHT, specs.WIDTH), np.float32))
    assert (boxes.shape, scores.shape) == ((3, 200, 4), (3, 200, 3))


@pytest.mark.parametrize("name", ["tiny", "dsnet"])
def test_tensorrts_node_gets_the_same_boxes_as_fractions(folder, name):
    model = trained(folder, name)
    run(folder, f"dstrain export -m {model} -o {name}.onnx")
    run(folder, f"dstrain export -m {model} -o {name}_deepstream/model.onnx --gen_ds_config")
    file = onnx.load(folder / f"{name}_deepstream/model.onnx")
    nms = file.graph.node.pop()
    assert nms.op_type == "BatchedNMSDynamic_TRT"
    assert [it.name for it in file.graph.output] == list(nms.output)
    assert {it.name: it.i for it in nms.attribute}["keepTopK"] == 60

    del file.graph.output[:]
    file.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, nms.input))
    batch = np.random.default_rng(1).normal(0, 50, (1, 3, specs.HEIGHT, specs.WIDTH))
    boxes, scores = Client(file.SerializeToString()).run(batch.astype(np.float32))
    pixels, chances = Client(folder / f"{name}.onnx").run(batch.astype(np.float32))
    size = np.tile([specs.WIDTH, specs.HEIGHT], 2)
    np.testing.assert_allclose(boxes, pixels[:, :, None] / size, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(scores, chances[..., None], atol=1e-6)


def test_the_safetensors_package_opens_our_weights(folder):
    with safetensors.safe_open(folder / trained(folder, "tiny"), "numpy") as file:
        kernel = file.get_tensor("conv_0/kernel")
        assert "triangle" in "".join(file.metadata().values())
    assert kernel.shape == (32, 3, 3, 3)
    assert 0.01 < kernel.std() < 1
