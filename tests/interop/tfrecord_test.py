"""The `tfrecord` package, which shares no code with us, reads our shards and writes TAO's."""

import json
import struct
import subprocess

from PIL import Image
from tfrecord import example_pb2
from tfrecord.reader import tfrecord_iterator, tfrecord_loader
from tfrecord.writer import TFRecordWriter

LABELS = [
    "Car 0.5 2 -1.5 4.25 5 30 20.5 1 2 3 4 5 6 0.75\n"
    "DontCare -1 -1 -10 40 2 60 12 -1 -1 -1 -1000 -1000 -1000 -10\n",
    "",
    "Van 0 0 0 1 2 33 40 0 0 0 0 0 0 0\n",
]


def dsprep(*arguments):
    return subprocess.run(["dsprep", *arguments], check=True, stdout=subprocess.PIPE).stdout


def convert(folder):
    for part in ("images", "labels"):
        (folder / "data" / part).mkdir(parents=True)
    for i, labels in enumerate(LABELS):
        Image.effect_noise((64, 48), 30 + i).convert("RGB").save(folder / f"data/images/{i}.jpg")
        (folder / f"data/labels/{i}.txt").write_text(labels)
    dsprep("kitti2rec", folder / "data", "-o", folder / "rec")
    return folder / "rec/train-00000-of-00001.tfrecord"


def test_examples_have_taos_keys_and_the_files_bytes(tmp_path):
    first, _, last = tfrecord_loader(str(convert(tmp_path)), None)
    assert first["frame/id"] == b"0"
    assert (first["frame/width"], first["frame/height"]) == (64, 48)
    assert list(first["target/object_class"]) == [b"Car", b"DontCare"]
    corners = [first[f"target/coordinates_{edge}"][0] for edge in ("x1", "y1", "x2", "y2")]
    assert corners == [4.25, 5, 30, 20.5]
    pose = [first[f"target/world_bbox_{name}"][0] for name in (*"hwlxyz", "rot_y")]
    assert pose == [1, 2, 3, 4, 5, 6, 0.75]
    assert first["target/observation_angle"][0] == -1.5
    assert list(first["target/occlusion"]) == [2, -1]
    assert list(first["target/ignore"]) == [0, 1]
    assert last["frame/encoded"] == (tmp_path / "data/images/2.jpg").read_bytes()


def test_a_frame_without_objects_has_typed_empty_lists(tmp_path):
    payloads = [bytes(payload) for payload in tfrecord_iterator(str(convert(tmp_path)))]
    features = example_pb2.Example.FromString(payloads[1]).features.feature
    assert features["target/object_class"].WhichOneof("kind") == "bytes_list"
    assert features["target/coordinates_x1"].WhichOneof("kind") == "float_list"
    assert features["target/occlusion"].WhichOneof("kind") == "int64_list"
    assert not features["target/coordinates_x1"].float_list.value


def test_checksums_are_tensorflows(tmp_path):
    shard = convert(tmp_path)
    framed = b""
    for payload in map(bytes, tfrecord_iterator(str(shard))):
        for part in (struct.pack("<Q", len(payload)), payload):
            framed += part + TFRecordWriter.masked_crc(part)
    assert framed == shard.read_bytes()


def test_we_read_its_shards_with_boxes_or_outlines(tmp_path):
    frame = {"frame/width": (64, "int"), "frame/height": (48, "int")}
    writer = TFRecordWriter(str(tmp_path / "x-fold-000-of-001-shard-00000-of-00001"))
    box = {"x1": 1.0, "y1": 2.0, "x2": 30.0, "y2": 40.0}
    writer.write(
        frame
        | {"frame/id": (b"images/a", "byte"), "target/object_class": (b"car", "byte")}
        | {f"target/coordinates_{edge}": (value, "float") for edge, value in box.items()}
    )
    writer.write(
        frame
        | {
            "frame/id": (b"images/b", "byte"),
            "target/object_class": (b"van", "byte"),
            "target/coordinates/x": ([5.0, 25.0, 9.0], "float"),
            "target/coordinates/y": ([30.0, 8.0, 6.0], "float"),
            "target/coordinates/index": ([0, 0, 0], "int"),
        }
    )
    writer.close()
    dsprep("convert", tmp_path, "-o", tmp_path.parent / "coco", "--to", "coco")
    [path] = (tmp_path.parent / "coco").rglob("instances*.json")
    boxes = [each["bbox"] for each in json.loads(path.read_text())["annotations"]]
    assert boxes == [[1, 2, 29, 38], [5, 6, 20, 24]]
