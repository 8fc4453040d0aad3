"""pycocotools opens and scores the COCO files that dsprep writes."""

import subprocess

import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def run(folder, command):
    subprocess.run(command.split(), cwd=folder, check=True)


@pytest.fixture
def folder(tmp_path):
    run(tmp_path, "draw_shapes -o kitti --count 20 --size 200x100 --val-split 25")
    with (tmp_path / "kitti/val/labels/shapes_00019.txt").open("a") as labels:
        labels.write("DontCare -1 -1 -10 2 2 30 20.5 -1 -1 -1 -1000 -1000 -1000 -10\n")
    run(tmp_path, "dsprep convert kitti -o coco --to coco --resize 100x100")
    return tmp_path


@pytest.mark.parametrize(("split", "count"), [("train", 15), ("val", 5)])
def test_boxes_are_those_of_the_source_after_the_resize(folder, split, count):
    coco = COCO(folder / f"coco/annotations/instances_{split}.json")
    assert len(coco.imgs) == count
    for image in coco.imgs.values():
        path = folder / "coco" / split / image["file_name"]
        with Image.open(path) as picture:
            assert picture.size == (image["width"], image["height"]) == (100, 100)
        rows = (folder / "kitti" / split / "labels" / f"{path.stem}.txt").read_text().splitlines()
        for row, annotation in zip(rows, coco.imgToAnns[image["id"]], strict=True):
            name = row.split()[0]
            left, top, right, bottom = (float(field) / 2 for field in row.split()[4:8])
            assert coco.cats[annotation["category_id"]]["name"] == name
            assert annotation["iscrowd"] == (name == "DontCare")
            assert annotation["bbox"] == pytest.approx(
                [left, top + 25, right - left, bottom - top], abs=0.01
            )


def test_the_labels_score_perfectly_against_themselves(folder):
    coco = COCO(folder / "coco/annotations/instances_val.json")
    detections = [{**a, "score": 1.0} for a in coco.anns.values() if not a["iscrowd"]]
    evaluation = COCOeval(coco, coco.loadRes(detections), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)
