#!/usr/bin/env bash
# Draws the README's pictures again, from what `./dev demo` left. Needs ansifilter.
set -euo pipefail
docs=$PWD/docs
PATH=$PWD/build/bin:$PATH
cd build/demo
# dslint colours its findings on a terminal only.
script -qc 'dslint faulty' /dev/null | tr -d '\r' |
  ansifilter --svg --encoding utf-8 --font monospace --font-size 7 --width 900 --height 430 -o "$docs/dslint.svg"
dstrain inference -m runs/spec -i unseen/JPEGImages -r found --to coco --no-images
dsprep preview found/dataset -n 4 --max-side 256 -o "$docs/detections.jpg"
