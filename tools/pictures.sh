#!/usr/bin/env bash
# Draws the README's pictures from what the demo left. `./dev pictures` calls this.
set -euo pipefail
docs=$PWD/docs
PATH=$PWD/build/bin:$PATH
cd build/demo
# dslint colours its findings on a terminal only. ansifilter gives its font's size no unit.
script -qc 'dslint faulty' /dev/null | tr -d '\r' |
  ansifilter --svg --encoding utf-8 --font monospace --font-size 7 --width 880 --height 420 |
  sed 's/font-size: 7;/font-size: 11px;/' >"$docs/dslint.svg"
dstrain shapes --time-limit 20
dstrain inference -m runs/shapes -i unseen/JPEGImages -r found -t 0.5 --to coco --no-images
dsprep preview found/dataset -n 4 --max-side 256 -o "$docs/detections.jpg"
