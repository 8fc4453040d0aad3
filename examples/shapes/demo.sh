#!/usr/bin/env bash
# From drawn shapes to pictures of detections, in a new folder. The programs must be on the PATH.
set -euo pipefail
spec=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/yolo_v4_tiny.txt
mkdir "$1"
cd "$1"
cp "$spec" spec.txt

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show draw_shapes -o faulty --format voc --count 40 --size 256x192 --faults
# dslint exits with 1 when it finds faults, and here it must.
if show dslint faulty; then exit 1; fi

show draw_shapes -o shapes --format voc --count 320 --size 256x192
show dslint shapes
show dsprep voc2rec shapes -o rec --val-split 15
show dstrain spec.txt --time-limit "${2:-60}"

show draw_shapes -o unseen --format voc --count 8 --size 256x192 --seed 1
show dstrain inference -m runs/spec/weights/best.safetensors -i unseen/JPEGImages -r detections
printf '\nSee %s and %s.\n' "$PWD/detections/images_annotated" "$PWD/runs/spec/report.html"
