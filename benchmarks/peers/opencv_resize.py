"""opencv_resize.py FOLDER SIDE: letterboxes each JPEG into the working directory, on all cores."""

import os
import sys
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import cv2


def letterbox(side: int, path: Path) -> None:
    image = cv2.imread(str(path))
    assert image is not None
    height, width = image.shape[:2]
    ratio = side / max(width, height)
    width, height = round(width * ratio), round(height * ratio)
    # Bilinear is OpenCV's fastest usable filter, but aliases badly past a ratio of two.
    interpolation = cv2.INTER_AREA if ratio < 0.5 else cv2.INTER_LINEAR
    image = cv2.resize(image, (width, height), interpolation=interpolation)
    left, top = (side - width) // 2, (side - height) // 2
    image = cv2.copyMakeBorder(
        image, top, side - height - top, left, side - width - left, cv2.BORDER_CONSTANT
    )
    cv2.imwrite(path.name, image, [cv2.IMWRITE_JPEG_QUALITY, 90])


def main() -> None:
    cv2.setNumThreads(0)
    paths = sorted(Path(sys.argv[1]).glob("*.jpg"))
    with Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(partial(letterbox, int(sys.argv[2])), paths)


if __name__ == "__main__":
    main()
