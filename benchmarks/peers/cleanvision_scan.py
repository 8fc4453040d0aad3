"""cleanvision_scan.py FOLDER: the seconds that CleanVision takes on all cores, without imports."""

import os
import sys
import time

from cleanvision import Imagelab


def main() -> None:
    start = time.perf_counter()
    lab = Imagelab(data_path=sys.argv[1], verbose=False)
    lab.find_issues(n_jobs=len(os.sched_getaffinity(0)), verbose=False)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
