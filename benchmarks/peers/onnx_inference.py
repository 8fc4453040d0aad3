"""onnx_inference.py MODEL FOLDER THRESHOLD: KITTI labels from our export, in the working directory.

Each core takes whole images, from the file to its labels. That is faster than batches, and than
letting ONNX Runtime spread one image over the cores.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import onnxruntime


class Detector:
    def __init__(self, path: str, threshold: float) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.classes, self.pre, self.post = (
            json.loads(metadata[key]) for key in ("classes", "preprocessing", "postprocessing")
        )
        self.threshold = threshold

    def label(self, path: Path) -> int:
        """Writes an image's labels, and returns their number."""
        image = cv2.imread(str(path))
        assert image is not None
        source = np.array(image.shape[1::-1])
        size = np.array([self.pre["width"], self.pre["height"]])
        content = (source * min(size / source) + 0.5).astype(int)
        (left, top), (right, bottom) = (size - content) // 2, (size - content + 1) // 2
        image = cv2.resize(image, content.tolist(), interpolation=cv2.INTER_LINEAR)
        image = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT)
        blob = cv2.dnn.blobFromImage(
            image, self.pre["scale"], mean=self.pre["mean"], swapRB=self.pre["color"] == "rgb"
        )
        (boxes,), (scores,) = self.session.run(None, {"Input": blob})

        places, labels = np.nonzero(scores > self.threshold)
        boxes, scores = boxes[places], scores[places, labels]
        corners_and_sizes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        kept = cv2.dnn.NMSBoxesBatched(
            corners_and_sizes, scores, labels, self.threshold, self.post["iou_threshold"]
        )
        boxes = np.clip((boxes.reshape(-1, 2, 2) - (left, top)) * source / content, 0, source)
        rows = [
            "{} 0 0 0 {:.2f} {:.2f} {:.2f} {:.2f} 0 0 0 0 0 0 0 {:.3f}\n".format(
                self.classes[labels[i]], *boxes[i].ravel(), scores[i]
            )
            for i in kept[: self.post["top_k"]]
            if (boxes[i, 1] > boxes[i, 0]).all()
        ]
        Path(path.stem + ".txt").write_text("".join(rows))
        return len(rows)


def main() -> None:
    cv2.setNumThreads(0)
    detector = Detector(sys.argv[1], float(sys.argv[3]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        print("Found", sum(pool.map(detector.label, sorted(Path(sys.argv[2]).glob("*.jpg")))))


if __name__ == "__main__":
    main()
