#!/usr/bin/env bash
# Installs a fresh clone of the last commit in every way, removes the clone with its build, and has
# each installation do the main job.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs a command, and shows its output only if it fails.
quietly() { "$@" &>"$work/log" || { cat "$work/log" && echo "FAILED: $*" && exit 1; }; }

# begin WAY: goes to a new, empty folder.
begin() {
  printf '%s\n' "$1"
  cd "$(mktemp -d -p "$work")"
}

# prepare BIN, train BIN: the main job, by the programs in that folder.
prepare() {
  quietly "$1/dslint" "$work/shapes"
  quietly "$1/dsprep" yolo2rec "$work/shapes" -o rec
}
train() {
  prepare "$1"
  quietly "$1/dstrain" rec --device cpu --epochs 1
  quietly "$1/dstrain" export -m runs/rec/weights/best.safetensors -o model.onnx
  test -s model.onnx
}

has_completions() { quietly bash -c "source '$1/share/bash-completion/completions/dslint' && complete -p dslint"; }

# Of the system's libraries, a program may use glibc alone.
stands_alone() {
  if ldd "$1" | grep '=>' | grep -vF "=> $work/" | grep -vE 'lib(c|m|dl|pthread)\.so'; then exit 1; fi
}

git clone --quiet "file://$PWD" "$work/clone"
cd "$work/clone"
quietly ./dev package
quietly ./dev build draw_shapes
quietly ./dev install "$work/installed"
quietly cmake --install build --prefix "$work/cmake"
quietly build/bin/draw_shapes -o "$work/shapes" --format yolo --count 20 --size 64x64 --val-split 20
cp -r dist examples "$work/"

begin 'A clone'
train "$work/clone/build/bin"
rm -rf "$work/clone"

begin './dev install'
train "$work/installed/bin"
has_completions "$work/installed"

begin 'cmake --install'
train "$work/cmake/bin"
has_completions "$work/cmake"

begin 'The CMake package'
prepare "$work/cmake/bin"
quietly cmake -S "$work/examples/library" -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/cmake"
quietly cmake --build build
test "$(build/list_boxes rec | wc -l)" = "$(cat "$work"/shapes/*/labels/* | wc -l)"

begin 'The archive'
tar -xf "$work"/dist/*.tar.gz --strip-components 1
train "$PWD/bin"
has_completions "$PWD"
stands_alone libexec/dsprep
cat REQUIREMENTS

begin "The notebook's shell cells"
cp "$work"/dist/*.tar.gz .
python3 -m zipfile -c export.zip "$work"/shapes/*
python3 -c 'import json, sys
for cell in json.load(sys.stdin)["cells"]:
    if cell["source"][0].startswith("%%bash"): print("".join(cell["source"][1:]))' <"$work/examples/colab.ipynb" >cells.sh
quietly bash -e cells.sh
test -s model.onnx

begin 'The wheel'
python3 -m venv env
quietly env/bin/pip install --no-index "$work"/dist/*.whl
prepare env/bin
has_completions env
stands_alone env/bin/dsprep
basename "$work"/dist/*.whl

begin 'The hook, from the wheel'
python3 -m venv --system-site-packages "$work/tools"
quietly "$work/tools/bin/pip" install pre-commit
cp -r "$work/examples/dataset-repository/." .
sed "s|/PATH/TO/.*\.whl|$(echo "$work"/dist/*.whl)|" pre-commit-with-wheel.yaml >.pre-commit-config.yaml
git init --quiet && git add .
PRE_COMMIT_HOME=$work/hooks CC=false CXX=false quietly "$work/tools/bin/pre-commit" run
grep -q 'left to DVC' "$work/log"

echo 'All ways of installing work.'
