#!/usr/bin/env bash
# Runs build/threads' programs at their main jobs. ThreadSanitizer fails the first that has a race.
set -euo pipefail
spec=$PWD/examples/shapes/yolo_v4_tiny.txt
export PATH=$PWD/build/threads/bin:$PATH
# By default, any use of files would count as a hand-over between threads.
export TSAN_OPTIONS="io_sync=0 halt_on_error=1 suppressions='$PWD/tests/threads/suppressions.txt'
  external_symbolizer_path=/usr/bin/llvm-symbolizer-22"
# Archer tells it where OpenMP's threads wait for each other.
export OMP_TOOL_LIBRARIES=/usr/lib/llvm-22/lib/libarcher.so
rm -rf build/threads/runs
mkdir build/threads/runs
cd build/threads/runs

show() {
  printf '$ %s\n' "$*"
  "$@" --quiet >/dev/null
}

for format in voc yolo coco kitti; do
  show draw_shapes -o $format --format $format --count 48 --size 96x64 --val-split 25
  show dslint $format --deep --report $format.html
  show dsprep convert $format -o as-$format --to $format
done
show draw_shapes -o faulty --format voc --count 40 --size 96x64 --faults
show dslint faulty --fix || (($? == 1))
git -C yolo init --quiet
git -C yolo add .
(cd yolo && show dslint --staged)

show dsprep voc2rec voc -o rec --resize 64x64 --shards 3
show dsprep resize yolo -o small --size 64x64
show dsprep stats rec
show dsprep anchors rec --size 64x64
show dsprep preview coco -o sheet.jpg
show dslint rec --deep

show dstrain yolo --device cpu --size 64x64 --epochs 2 -r dsnet
show dstrain "$spec" --device cpu --size 64x64 --epochs 1 --gpus 2 -r tiny
show dstrain evaluate yolo -m dsnet --device cpu -r scores
show dstrain audit yolo -m dsnet --device cpu
show dstrain inference -m dsnet -i voc/JPEGImages --device cpu -r found
show dstrain export -m dsnet -o model.onnx
echo 'ThreadSanitizer found no race.'
