"""scipy_anchors.py SIDE FOLDER: nine anchors for the VOC files in FOLDER, letterboxed to SIDE."""

import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.cluster.vq import kmeans2


def shapes(path: Path, side: int) -> Iterator[tuple[float, float]]:
    root = ElementTree.parse(path).getroot()
    scale = side / max(float(root.findtext(f"size/{name}", "")) for name in ("width", "height"))
    for box in root.iter("bndbox"):
        edges = {edge.tag: scale * float(edge.text or "") for edge in box}
        yield edges["xmax"] - edges["xmin"], edges["ymax"] - edges["ymin"]


def main() -> None:
    side = int(sys.argv[1])
    points = [shape for path in Path(sys.argv[2]).glob("*.xml") for shape in shapes(path, side)]
    print(kmeans2(np.array(points), 9, iter=30, minit="++", rng=0)[0])


if __name__ == "__main__":
    main()
