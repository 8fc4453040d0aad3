"""Detects objects with an exported file and nothing else, as docs/models.md says to."""

import json

import numpy as np
import onnxruntime
from PIL import Image


def iou(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared + 1e-9)


def suppress(candidates, threshold, top_k=None):
    """Each candidate is a class, a box and a score."""
    kept = []
    for label, box, score in sorted(candidates, key=lambda it: -it[2]):
        if len(kept) == top_k:
            break
        if all(other != label or iou(box, rival) <= threshold for other, rival, _ in kept):
            kept.append((label, box, score))
    return kept


def dbscan(candidates, rules):
    labels, boxes, scores = map(np.array, zip(*candidates, strict=True))
    near = np.array([[1 - iou(a, b) <= rules["dbscan_eps"] for a in boxes] for b in boxes])
    core = near @ scores >= rules["dbscan_min_samples"]
    free = np.ones(len(boxes), bool)
    while (core & free).any():
        members = np.arange(len(boxes)) == np.argmax(core & free)
        for _ in boxes:
            members |= near[members & core].any(axis=0) & free
        free &= ~members
        box, score = np.average(boxes[members], 0, scores[members]), scores[members].sum()
        if score >= rules["dbscan_threshold"] and box[3] - box[1] > rules["min_box_height"]:
            yield labels[0], box, score


def decode_detectnet(coverage, sides, size, settings):
    cell = size / coverage.shape[:0:-1]
    for label, rules in enumerate(settings["classes"]):
        candidates = []
        for row, column in np.argwhere(coverage[label] > rules["coverage_threshold"]):
            reach = sides[4 * label : 4 * label + 4, row, column] * settings["box_scale"]
            point = cell * (column, row) + settings["box_offset"]
            box = np.clip([point - reach[:2], point + reach[2:]], 0, size)
            if (box[1] > box[0]).all():
                candidates.append((label, box.ravel(), coverage[label, row, column]))
        if rules["clustering"] == "nms":
            strong = [it for it in candidates if it[2] > rules["nms_threshold"]]
            tall = [it for it in strong if it[1][3] - it[1][1] > rules["min_box_height"]]
            yield from suppress(tall, rules["nms_iou"])
        elif candidates:
            yield from dbscan(candidates, rules)


class Client:
    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.classes, self.pre, self.post = (
            json.loads(metadata[key]) for key in ("classes", "preprocessing", "postprocessing")
        )
        self.size = np.array([self.pre["width"], self.pre["height"]])

    def run(self, batch):
        return self.session.run(None, {self.session.get_inputs()[0].name: batch})

    def prepare(self, image):
        """Returns the input, and the corner and the scale of the image on it."""
        content = self.size
        if self.pre["fit"] != "stretch":
            content = (np.array(image.size) * min(self.size / image.size) + 0.5).astype(int)
        corner = (self.size - content) // 2 * (self.pre["fit"] == "letterbox")
        canvas = Image.new("RGB", self.size.tolist(), self.pre["fill"])
        canvas.paste(image.resize(content.tolist(), Image.BILINEAR), tuple(corner))
        pixels = np.asarray(canvas)[..., :: -1 if self.pre["color"] == "bgr" else 1]
        pixels = (pixels - self.pre["mean"]) * self.pre["scale"]
        return pixels.transpose(2, 0, 1).astype(np.float32), corner, content / image.size

    def detect(self, path):
        """Returns the class, the box in the image's pixels and the score of each object."""
        image = Image.open(path).convert("RGB")
        pixels, corner, scale = self.prepare(image)
        # Second in a batch of two, whose size the file leaves open.
        first, second = (output[1] for output in self.run(np.stack([0 * pixels, pixels])))
        if self.post["kind"] == "detectnet":
            found = decode_detectnet(first, second, self.size, self.post)
        else:
            strong = np.argwhere(second > self.post["score_threshold"])
            candidates = [(label, first[i], second[i, label]) for i, label in strong]
            found = suppress(candidates, self.post["iou_threshold"], self.post["top_k"])
        placed = [
            (self.classes[label], np.clip((box.reshape(2, 2) - corner) / scale, 0, image.size), it)
            for label, box, it in found
        ]
        return [(name, box.ravel(), it) for name, box, it in placed if (box[1] > box[0]).all()]
