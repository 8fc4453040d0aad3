"""coco_eval.py pycocotools|hotcoco FOLDER: COCO's twelve figures, then the seconds they took.

Reading the files is not timed.
"""

import contextlib
import sys
import time


def main() -> None:
    name, folder = sys.argv[1:]
    if name == "hotcoco":
        from hotcoco import COCO, COCOeval
    else:
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(None):
        truth = COCO(f"{folder}/truth.json")
        results = truth.loadRes(f"{folder}/results.json")
        start = time.perf_counter()
        evaluation = COCOeval(truth, results, "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        seconds = time.perf_counter() - start
    print(*(f"{figure:.4f}" for figure in evaluation.stats))
    print(seconds)


if __name__ == "__main__":
    main()
