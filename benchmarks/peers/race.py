"""dsnet against Ultralytics' YOLO11n: accuracy for wall-clock time, on four public sets.

`run` trains whatever benchmarks/race.csv lacks and adds it there, so the peer runs only once.
`plot` redraws docs/race.svg and prints the table. Both sides are scored by `dstrain evaluate`.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "benchmarks/race.csv"
SETS = ["bccd", "construction-darknet", "raccoon", "cones-cubes-yolo"]
PEER_SIZES = {"yolo11n-320": 320, "yolo11n-416": 416}
OUR_FLAGS = {"dsnet-n": ["--model", "dsnet-n"], "dsnet-s": ["--model", "dsnet-s"]}


class Run(NamedTuple):
    side: str
    data: str
    limit_s: int
    seed: int


class Point(NamedTuple):
    at_s: int  # The run's limit, for its finished model.
    map50: float
    map50_95: float


def call(*command: object, cwd: Path | None = None) -> str:
    words = list(map(str, command))
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, cwd=cwd).stdout


def with_splits(source: Path, copy: Path) -> Path:
    """Two of the sets have their authors' split where no training tool looks for it."""
    if source.name == "raccoon":
        shutil.copytree(source / "annotations", copy / "Annotations")
        shutil.copytree(source / "images", copy / "JPEGImages")
        (copy / "ImageSets/Main").mkdir(parents=True)
        for theirs, ours in ("train", "train"), ("test", "val"):
            with (source / f"data/{theirs}_labels.csv").open() as file:
                stems = {Path(row["filename"]).stem for row in csv.DictReader(file)}
            (copy / f"ImageSets/Main/{ours}.txt").write_text("\n".join(sorted(stems)))
    elif source.name == "construction-darknet":
        shutil.copytree(source, copy, copy_function=shutil.copyfile)
        lists = {"train": "xtrain.txt", "valid": "xval.txt", "names": "obj.names"}
        lines = [f"{key} = data/Real_img/{name}\n" for key, name in lists.items()]
        (copy / "data/Real_img/obj.data").write_text("".join(lines))
    else:
        return source
    return copy


def score(data: Path, at_s: int, *flags: object) -> Point:
    scores = json.loads(call("dstrain", "evaluate", data, "--split", "val", "--json", *flags))
    return Point(at_s, round(scores["mAP50"], 4), round(scores["mAP50_95"], 4))


def train(run: Run, data: Path, out: Path) -> Iterator[Point]:
    if run.side in PEER_SIZES:
        script = Path(__file__).with_name("ultralytics_train.py")
        size = PEER_SIZES[run.side]
        call(sys.executable, script, data / "data.yaml", run.limit_s, size, run.seed, out, cwd=out)
        for at_s in sorted(int(it.name) for it in out.glob("[0-9]*")):
            yield score(data, at_s, "--detections", out / str(at_s))
        return
    settings = ["--time-limit", run.limit_s, "--set", f"random_seed={run.seed}"]
    call("dstrain", data, "-r", out, "--device", "cpu", *settings, *OUR_FLAGS[run.side])
    with (out / "metrics.csv").open() as file:
        for row in [row for row in csv.DictReader(file) if row["mAP50"]][:-1]:
            at_s = min(round(float(row["elapsed_s"])), run.limit_s - 1)
            yield Point(at_s, round(float(row["mAP50"]), 4), round(float(row["mAP50_95"]), 4))
    yield score(data, run.limit_s, "-m", out / "weights/last.safetensors")


def read_results() -> dict[Run, list[Point]]:
    results: dict[Run, list[Point]] = {}
    with RESULTS.open() as file:
        for side, data, limit_s, seed, at_s, map50, map50_95 in list(csv.reader(file))[1:]:
            point = Point(int(at_s), float(map50), float(map50_95))
            results.setdefault(Run(side, data, int(limit_s), int(seed)), []).append(point)
    return results


def run_missing(flags: argparse.Namespace) -> None:
    work = flags.work.resolve()
    for run in map(Run._make, product(flags.sides, flags.sets, flags.seconds, flags.seeds)):
        if run in read_results():
            continue
        data = work / run.data
        if not data.exists():
            source = with_splits(flags.data / run.data, work / f"{run.data}-source")
            call("dsprep", "convert", source, "-o", data, "--to", "yolo")
        out = work / "-".join(map(str, run))
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        rows = [run + point for point in train(run, data, out)]
        with RESULTS.open("a") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


def plot(_: argparse.Namespace) -> None:
    results = read_results()
    sides = [*PEER_SIZES, *OUR_FLAGS]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "race"})
    figure, charts = plt.subplots(1, len(SETS), figsize=(12, 3.2), layout="constrained")
    for data, chart in zip(SETS, charts, strict=True):
        chart.set(title=data, xlabel="seconds", xlim=(0, 630))
        chart.grid(alpha=0.3)
        for run, points in results.items():
            if run.data == data:
                times, _map50, scores = zip(*points, strict=True)
                color = f"C{sides.index(run.side)}"
                chart.plot(times, scores, color=color, linewidth=1, marker="o", markevery=[-1])
    charts[0].set_ylabel("mAP50-95 (dots: finished models)")
    lines = [plt.Line2D([], [], color=f"C{i}") for i in range(len(sides))]
    figure.legend(lines, sides, loc="outside lower center", ncols=len(sides), frameon=False)
    figure.savefig(ROOT / "docs/race.svg", metadata={"Date": None})

    print("| Model | Seconds |", " | ".join(SETS), "| Mean |\n" + "|---" * (len(SETS) + 3) + "|")
    for side, limit_s in sorted({(run.side, run.limit_s) for run in results}):
        finals = [
            [it[-1].map50_95 for run, it in results.items() if run[:3] == (side, data, limit_s)]
            for data in SETS
        ]
        cells = [", ".join(f"{it:.3f}" for it in seeds) for seeds in finals]
        overall = f"{mean(map(mean, finals)):.3f}" if all(finals) else ""
        print(f"| {side} | {limit_s} |", " | ".join(cells), f"| {overall} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    commands.add_parser("plot").set_defaults(do=plot)
    run = commands.add_parser("run")
    run.set_defaults(do=run_missing)
    run.add_argument("data", type=Path, help="the folder that holds the sets")
    run.add_argument("--work", type=Path, default=ROOT / "build/race")
    sides = [*PEER_SIZES, *OUR_FLAGS]
    run.add_argument("--sides", nargs="+", choices=sides, default=sides)
    run.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    run.add_argument("--seconds", nargs="+", type=int, default=[600])
    run.add_argument("--seeds", nargs="+", type=int, default=[0])
    flags = parser.parse_args()
    flags.do(flags)


if __name__ == "__main__":
    main()
